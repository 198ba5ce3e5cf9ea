"""Typed recipe sections. No torch here, so a whole recipe is checked before any work."""
