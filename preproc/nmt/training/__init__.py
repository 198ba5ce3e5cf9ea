"""From a data-bin folder to a model folder."""
