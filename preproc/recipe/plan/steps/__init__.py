"""Planning a recipe's steps, with a module for each interface of a step."""
