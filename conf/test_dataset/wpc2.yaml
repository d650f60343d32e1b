defaults:
  - /dataset/wpc2@_here_
