# @package _global_
# For model=starter.
size:
  name: starter
  patches:
    points: 2048
    levels:
      - {centres: 96, radii: [0.06, 0.12, 0.25], sizes: [8, 12, 16]}
  dim: 64
optimizer: {_target_: torch.optim.Adam, _partial_: true, lr: 4e-3, weight_decay: 1e-4}
scheduler: {_target_: torch.optim.lr_scheduler.CosineAnnealingLR, _partial_: true, T_max: "${trainer.max_epochs}"}
batch_size: 16
trainer:
  max_epochs: 150
  precision: 32-true
eval:
  passes: 16
