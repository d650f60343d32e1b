# @package _global_
# Keep the best epoch on held-out contents: the dataset's own split, or some training contents.
selection: validation
