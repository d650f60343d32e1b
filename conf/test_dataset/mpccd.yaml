defaults:
  - /dataset/mpccd@_here_
