"""Learning a model, with the kernels or with the library."""
