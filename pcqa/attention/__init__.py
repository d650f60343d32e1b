"""Visual attention: from gaze logs to per-point saliency maps, and how maps compare."""
