"""The architectures: a file for each, which implements `interface.Model`."""
