"""Finding exact duplicates by fingerprint, so that no text is kept or passed between processes."""

from collections.abc import Sequence

FINGERPRINT_BYTES = 16


def fingerprints_of(texts: Sequence[bytes], native: bool) -> bytes:
    """One for each line or pair. The engines' fingerprints differ."""
    if native:
        from preproc.text.cleaning import _duplicates

        return _duplicates.fingerprints_of(texts)
    from hashlib import blake2b

    rows = zip(*(text.split(b"\n")[:-1] for text in texts), strict=True)
    return b"".join(
        blake2b(b"\n".join(row), digest_size=FINGERPRINT_BYTES).digest() for row in rows
    )


def new_seen(native: bool) -> "Seen":
    if not native:
        return Seen()
    from preproc.text.cleaning import _duplicates

    return _duplicates.Seen()


class Seen:
    """Fingerprints packed into buckets, as a set would take a hundred bytes for each."""

    KEPT_BYTES = 9

    def __init__(self) -> None:
        self._buckets: dict[bytes, bytearray] = {}

    def mark_repeats(self, fingerprints: bytes, verdicts: bytearray, verdict: int) -> None:
        """Give the verdict to each kept line that was seen before, and remember the others."""
        for index, earlier in enumerate(verdicts):
            if not earlier:
                start = index * FINGERPRINT_BYTES
                bucket = self._buckets.setdefault(fingerprints[start : start + 2], bytearray())
                rest = fingerprints[start + 2 : start + 2 + self.KEPT_BYTES]
                if rest in bucket:
                    verdicts[index] = verdict
                else:
                    bucket += rest
