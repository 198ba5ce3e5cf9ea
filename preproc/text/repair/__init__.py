"""Mending the damage that crawling and recoding do to text."""
