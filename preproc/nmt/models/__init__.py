"""The architectures: a file for each, behind `interface.Model`."""
