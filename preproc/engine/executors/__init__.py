"""Where chunks are processed: in this process, in a pool, or on Dask."""
