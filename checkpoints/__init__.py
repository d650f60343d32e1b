"""The models that ship, installed as `pcqa.checkpoints`."""
