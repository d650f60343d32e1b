# @package _global_
defaults:
  - override /size: small

dataset:
  name: demo
  contents: 30  # generated shapes, with 14 stimuli each
  folds: null
saliency: spectral
