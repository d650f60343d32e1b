defaults:
  - custom

name: basics
