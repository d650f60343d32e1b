# @package _global_
# Table 3.10: without patch attention.
model: {attention: false}
