"""Algorithms from text to text. Each kernel lies beside its wrapper, and none opens a file."""
