"""Files and folders, with no knowledge of language.

Input is in `reading`, atomic outputs and locks are in `writing`, and the files of a work folder, a
model or an export are in `stored`. `programs` pipes lines through another program.
"""
