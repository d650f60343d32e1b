"""Generated shapes, degradations, and the model-labelled datasets made from them."""
