"""Recasing text in upper or title case for a model, and giving the case back."""
