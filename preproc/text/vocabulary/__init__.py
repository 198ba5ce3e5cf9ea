"""Word counts, dictionaries, and the toolkits' vocabulary files."""
