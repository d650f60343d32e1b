"""Where people are likely to look in an image."""
