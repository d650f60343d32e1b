"""Dynamic point clouds: one file per frame, scored a frame at a time."""
