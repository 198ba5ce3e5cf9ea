"""The Moses tokenizer, detokenizer and punctuation normalizer."""
