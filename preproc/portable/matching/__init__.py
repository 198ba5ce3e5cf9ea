"""Finding what a translation must keep: placeholders, tags, URLs, emoji, numbers and terms."""
