"""From features to opinion scores: regressors, their protocols and the model that ships."""
