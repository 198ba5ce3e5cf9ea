"""The steps that drop pairs."""
