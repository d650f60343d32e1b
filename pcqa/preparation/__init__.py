"""From a cloud to what a network sees. Training and scoring both go through here."""
