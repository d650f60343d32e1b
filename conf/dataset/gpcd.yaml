defaults:
  - custom

name: gpcd
