"""The work that the engine fans out: transform, filter, score, count, encode, parse and mix."""
