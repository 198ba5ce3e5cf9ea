from collections.abc import Sequence

from preproc.text.cleaning import duplicates

def fingerprints_of(texts: Sequence[bytes]) -> bytes: ...

class Seen(duplicates.Seen): ...
