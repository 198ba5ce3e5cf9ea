"""Finding and starting a parser: a spaCy model, or another program."""
