defaults:
  - custom

name: mjpccd
