"""Clouds in memory and on disk."""
