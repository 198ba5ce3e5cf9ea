"""Sentences as ids, and batches of them."""
