"""Judging pairs by their lengths, patterns and repeats, and listing those that go."""
