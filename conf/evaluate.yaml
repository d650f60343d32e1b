defaults:
  - job
  - trainer: default
  - logger: wandb
  - size: null
  - _self_  # after the size that the demo dataset brings, whose passes are not the checkpoint's
  - dataset: demo
  - test_dataset: null
  - experiment: null
  - override hydra/job_logging: stdout

fold: null  # a number, all or whole; by default 1 for a checkpoint and all for a metric

# Either a trained network…
checkpoint: null
eval:
  passes: null  # by default, the checkpoint's own

# …or a metric from `pcqa metrics`, or one of its scores. See docs/baselines.md.
metric: null
peak: null  # of geometry PSNRs; by default each reference's own
options: {}  # the metric's, as +options.radius=0.02
together: []  # other metrics to measure in the same pass, and cache for later jobs

regressor: null  # of a learned metric; by default the published one, and none for its own score
features: null  # a ready table, in place of the clouds
test_features: null  # that of test_dataset

pooling: mean  # over a sequence's frames, or variation
weighting: none  # by saliency: spo (eq. 5.2) or nsw (eq. 5.3)
saliency_maps: null  # their folder
