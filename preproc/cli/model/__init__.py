"""The commands that take a trained model."""
