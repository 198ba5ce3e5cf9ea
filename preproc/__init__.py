"""Raw parallel text to a trained translation model."""

__version__ = "0.1.0"
