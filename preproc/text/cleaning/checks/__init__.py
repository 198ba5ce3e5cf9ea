"""The report's measurements of a corpus and of the filters' limits. Nothing here drops a pair."""
