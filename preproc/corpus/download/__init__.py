"""Downloading raw files from a URL, and models from the Hugging Face hub."""
