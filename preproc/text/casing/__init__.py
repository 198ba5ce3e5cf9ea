"""Lowercasing, truecasing and detruecasing."""
