"""The files of a model folder."""

DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
# In the folder that `export` writes.
EXPORT_RECORD = "export.json"
