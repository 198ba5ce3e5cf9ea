"""The steps that drop or score pairs."""
