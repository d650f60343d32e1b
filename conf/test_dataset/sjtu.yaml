defaults:
  - /dataset/sjtu@_here_
