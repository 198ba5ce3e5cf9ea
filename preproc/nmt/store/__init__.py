"""The files of a model folder."""

DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
TRAINED_LINES = "trained-lines.bin"
# In the folder that `export` writes.
EXPORT_RECORD = "export.json"
