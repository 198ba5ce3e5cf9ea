"""From a tokenized sentence to its constituency tree."""
