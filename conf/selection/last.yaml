# @package _global_
# Keep the last epoch.
selection: last
