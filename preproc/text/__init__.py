"""Pure text algorithms, with each compiled kernel beside its wrapper."""
