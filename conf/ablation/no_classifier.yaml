# @package _global_
# Tables 3.10 and 5.4: without distortion type classification.
classify: false
