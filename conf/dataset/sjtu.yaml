defaults:
  - custom

name: sjtu
