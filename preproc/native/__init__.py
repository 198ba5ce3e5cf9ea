"""What the kernels share: vector scans, word tables and character classes, and their build."""
