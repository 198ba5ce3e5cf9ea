"""Finding, downloading and reading a recipe's corpora."""
