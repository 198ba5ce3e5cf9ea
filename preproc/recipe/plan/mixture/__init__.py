"""Planning what only a mixture has: several pairs, weights and tags."""
