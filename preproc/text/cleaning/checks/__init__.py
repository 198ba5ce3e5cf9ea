"""What the report measures on a corpus and on its limits. Nothing here drops a pair."""
