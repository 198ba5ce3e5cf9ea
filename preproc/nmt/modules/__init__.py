"""The parts that every model is built from: attention, layers, stacks, dropout and the loss."""
