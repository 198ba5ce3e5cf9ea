"""The Moses tokenizer, detokenizer and punctuation normalizer."""

# Whether the normalizer and the tokenizer compose accents unless told otherwise.
COMPOSE = True
