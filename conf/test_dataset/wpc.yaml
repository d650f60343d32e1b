defaults:
  - /dataset/wpc@_here_
