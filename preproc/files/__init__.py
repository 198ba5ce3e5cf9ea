"""Reading lines, atomic writes and fingerprints."""
