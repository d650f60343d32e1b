# @package _global_
# Table 3.11: depth, normals and positions alone. It takes colourless clouds.
model: {texture: false}
