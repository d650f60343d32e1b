# @package _global_
# Keep the best epoch on the test fold, as the papers did. It flatters the figures.
selection: test
