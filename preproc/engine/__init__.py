"""The stage contract, the runner, chunks and resume. Knows nothing of language."""
