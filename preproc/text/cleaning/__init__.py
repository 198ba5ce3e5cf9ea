"""Deciding which pairs to drop. filter.py has the interface, and registry.py the filters."""
