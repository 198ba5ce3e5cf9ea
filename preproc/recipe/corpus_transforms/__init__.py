"""The kinds of corpus transform. A file here is named for the corpus's key that turns it on."""
