defaults:
  - /dataset/gpcd@_here_
