"""Beam search and sampling over a decoder that goes step by step."""
