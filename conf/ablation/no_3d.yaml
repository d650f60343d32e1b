# @package _global_
# Table 3.10: without the 3D patches.
model: {patches: false}
