"""The kinds of corpus transform. One that a corpus's key turns on is in a file of that name."""
