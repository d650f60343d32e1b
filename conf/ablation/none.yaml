# @package _global_
# The whole network.
