"""Building blocks that the networks share.

Shapes: B batch, V views, P patches, N points, S centres, K group size, C channels, D width.
"""
