"""The jobs behind `train.py` and `evaluate.py`."""
