defaults:
  - custom

name: lspcqa
