"""The commands that take lines of one language."""
