"""fairseq's binarized format: the only hand-over to training."""
