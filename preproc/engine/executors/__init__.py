"""Where chunks are processed: in a pool of local processes, or on Dask."""
