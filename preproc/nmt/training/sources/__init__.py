"""What model.json records of the training sources, so that `translate` gives the model the like."""
