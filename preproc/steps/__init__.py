"""The kinds of step that a recipe can name, and the pipeline that a model stores."""
