"""The commands that take a corpus's sides together."""
