"""From token ids to the ids that a model writes."""
