"""Files and folders, with no knowledge of language.

Start at `reader` for input, at `output` for atomic writes, and at `folder` for the files that
preproc keeps in a work folder, a model or an export.
"""
