"""fairseq's binarized format: naming, building and reading a data-bin folder."""
