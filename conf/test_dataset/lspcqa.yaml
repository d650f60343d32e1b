defaults:
  - /dataset/lspcqa@_here_
