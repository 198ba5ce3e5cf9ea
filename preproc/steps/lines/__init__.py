"""The steps that turn each line into one line."""
