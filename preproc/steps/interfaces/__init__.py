"""What a kind of step must provide, with a file for each interface."""
