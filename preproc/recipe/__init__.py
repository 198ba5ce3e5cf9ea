"""Loading a recipe, planning its tasks, and running those that are out of date."""
