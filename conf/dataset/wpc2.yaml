defaults:
  - custom

name: wpc2
