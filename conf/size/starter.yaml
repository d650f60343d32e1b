# @package _global_
# The small networks, with views fine enough for real scans of up to a million points.
defaults:
  - small
  - _self_

size:
  name: starter
  views: {side: 640, point_size: 3, crop: 48}
trainer:
  max_epochs: 24
eval:
  passes: 16
