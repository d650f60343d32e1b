defaults:
  - custom

name: qava
