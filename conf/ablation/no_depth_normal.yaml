# @package _global_
# Table 5.4: without the depth and normal maps, so depth does not correct the saliency either.
model: {geometry: false}
