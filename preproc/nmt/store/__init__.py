"""The files of a model folder."""

DESCRIPTION = "model.json"
