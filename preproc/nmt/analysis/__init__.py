"""Diagnostics of a training run, and probes of attention."""
