"""From a recipe to its tasks."""
