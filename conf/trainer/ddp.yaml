defaults:
  - default

devices: -1  # every GPU
