# @package _global_
# Table 3.10: without the 2D projections.
model: {views: false}
