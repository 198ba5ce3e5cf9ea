"""Planning what only a mixture has: several pairs, synthetic corpora, weights and tags."""
