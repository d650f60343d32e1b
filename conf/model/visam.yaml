# @package _global_
model:
  name: visam
  backbone: ${size.backbone}
  pretrained: true
  share_encoder: false
  dim: ${size.dim}
  heads: ${size.heads}
  hidden: ${size.hidden}
  dropout: 0.1
batch_size: 18
