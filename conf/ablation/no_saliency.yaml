# @package _global_
# Table 5.4: without the corrected saliency maps.
model: {saliency: false}
