"""No-reference scores from a trained model."""
