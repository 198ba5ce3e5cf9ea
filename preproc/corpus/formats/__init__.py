"""Corpora that are more than plain lines."""
