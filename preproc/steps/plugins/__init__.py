"""Users' own steps and filters: Python functions that a recipe's `plugins` offer."""
