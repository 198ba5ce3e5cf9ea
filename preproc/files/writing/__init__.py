"""Writing safely. Start at `output`, whose files appear whole or not at all."""
