"""Byte-pair encoding: codes, learning and segmenting."""
