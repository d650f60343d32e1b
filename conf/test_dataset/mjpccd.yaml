defaults:
  - /dataset/mjpccd@_here_
