"""The work that the engine fans out: map lines, filter pairs, count, encode and parse."""
