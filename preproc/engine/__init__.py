"""Running work over large files in parallel, with no knowledge of language.

Start at `stage`, which says what a unit of work must offer, and at `runner.run`, which runs one.
A chunk is one worker's piece of the input, and a block is the part of it that fits in cache.
"""
