defaults:
  - /dataset/custom@_here_
