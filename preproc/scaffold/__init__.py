"""What `preproc init` writes."""
