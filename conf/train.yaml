defaults:
  - job
  - _self_
  - trainer: default
  - logger: wandb
  - model: m3unity
  - size: full
  - ablation: none
  - selection: last
  - dataset: demo
  - test_dataset: null
  - experiment: null
  - override hydra/job_logging: stdout

ablation: ${hydra:runtime.choices.ablation}
saliency: transalnet  # or spectral
classify: true  # learn the distortion type too
loss: {mse: 1.0, rank: 1.0, cross_entropy: 1.0}  # λ₁, λ₂ and λ₃ of eq. 3.20
