defaults:
  - job
  - _self_
  - trainer: default
  - logger: wandb
  - size: null
  - dataset: demo
  - test_dataset: null
  - experiment: null
  - override hydra/job_logging: stdout

# Either a trained network…
checkpoint: null
eval:
  passes: null  # by default, the checkpoint's own

# …or a metric from `pcqa metrics`.
metric: null
