defaults:
  - /dataset/basics@_here_
