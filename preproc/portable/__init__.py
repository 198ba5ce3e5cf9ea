"""What surrounds a model when it translates: splitting, recasing, copying and joining.

Start at `translation`, which has a line split (`splitting`), recased (`casing`) and its matches
marked (`matching`), and each sentence translated (`choosing`, with `copying` and `loops`).

An export gets a copy of this package, to run without preproc. So its modules import each other by
relative names, and besides them only the standard library, `regex` and `sentencex`.
"""
