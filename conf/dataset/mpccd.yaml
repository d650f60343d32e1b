defaults:
  - custom

name: mpccd
