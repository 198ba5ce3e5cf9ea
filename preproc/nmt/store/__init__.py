"""Reading and writing a model folder: its description, weights, checkpoints and logs."""

DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
TRAINED_LINES = "trained-lines.bin"
# The file by which a folder that `export` wrote is recognised.
EXPORT_RECORD = "export.json"
