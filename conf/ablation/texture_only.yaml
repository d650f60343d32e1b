# @package _global_
# Table 3.11: texture maps and point colours alone.
model: {geometry: false}
