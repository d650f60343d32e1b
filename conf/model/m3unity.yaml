# @package _global_
model:
  name: m3unity
  backbone: ${size.backbone}
  pretrained: true
  share_encoder: false
  levels: ${size.patches.levels}
  global_widths: ${size.patches.global_widths}
  dim: ${size.dim}
  heads: ${size.heads}
  hidden: ${size.hidden}
  dropout: 0.1
batch_size: 4
