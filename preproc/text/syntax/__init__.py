"""Constituency trees, their projection from dependencies, and their spans."""
