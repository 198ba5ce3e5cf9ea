"""Planning a recipe's steps. `dispatch.py` sends each to the module for its interface."""
