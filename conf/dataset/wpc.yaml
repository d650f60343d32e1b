defaults:
  - custom

name: wpc
