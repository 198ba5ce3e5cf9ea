"""Chunks, the runner, executors, progress and resume. Knows nothing of language."""
