"""Models, training and decoding. The only package that imports torch."""
