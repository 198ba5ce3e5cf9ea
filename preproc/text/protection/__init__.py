"""Keeping the matches of patterns and glossary terms unchanged."""
