"""Splitting text into a model's pieces, and joining them again."""
