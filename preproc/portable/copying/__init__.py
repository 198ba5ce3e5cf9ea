"""Showing a sentence's matches to a model, and finding or placing them in its output."""
