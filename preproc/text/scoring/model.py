"""What the scorer has learned, and the file that holds it: arrays by name, compressed."""

import zlib
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from preproc.errors import PreprocError
from preproc.text.scoring.classifier import FAULTS, HIDDEN, Classifier
from preproc.text.scoring.features import EDGE_KINDS, FEATURES, HABITS, Norms, SideAlignment

# A change to the tokens, hashes or features needs a new version, with the old code kept beside it.
FORMAT_VERSION = 2
MAGIC = b"preproc scorer "
# The limit on an unpacked model. The largest sample gives a tenth of this.
MAX_MODEL_BYTES = 1 << 29
# Each array's type and shape, where -1 is any length.
LAYOUT: dict[str, tuple[str, tuple[int, ...]]] = {
    "cohesion": ("u1", (2, 3, 1 << 19)),
    "trigrams": ("<f2", (2, 1 << 18, 4)),
    "spellings": ("<f2", (2, 2, 1 << 18)),
    "links": ("<u8", (-1,)),
    "term_counts": ("<i4", (2, 1 << 18, 2)),
    "fingerprints": ("<u8", (-1,)),
    "alignments": ("<f2", (-1, 2, len(SideAlignment._fields))),
    "size_ratio": ("<f8", ()),
    "centres": ("<f8", (HABITS, 2)),
    "spreads": ("<f8", (HABITS, 2)),
    "edges": ("<f8", (2, 2, EDGE_KINDS, EDGE_KINDS)),
    "adds_numbers": ("?", (2,)),
    "hidden": ("<f4", (FEATURES, 2, HIDDEN)),
    "hidden_bias": ("<f4", (HIDDEN,)),
    "output": ("<f4", (len(FAULTS), HIDDEN)),
    "output_bias": ("<f4", (len(FAULTS),)),
    "enough_terms": ("<f8", ()),
    "one_language": ("u1", ()),
}
# Version 1 lacks these arrays. Zeros turn each of them off, so its scores stay as they were.
ADDED_IN_VERSION_2 = "spellings", "adds_numbers", "enough_terms", "one_language"


class Knowledge(NamedTuple):
    """What was learned of the languages. An array of both sides has the source first."""

    # See terms.py, trigrams.py and spellings.py.
    cohesion: NDArray[np.uint8]
    trigrams: NDArray[np.float16]
    spellings: NDArray[np.float16]
    # The two parts of a `_lexicon.Lexicon`.
    links: NDArray[np.uint64]
    term_counts: NDArray[np.int32]
    # The sorted fingerprints of the pairs that were learned from, and the alignment that each pair
    # gets from the other pairs alone.
    fingerprints: NDArray[np.uint64]
    alignments: NDArray[np.float16]


class Leniency(NamedTuple):
    """The cases in which the classifier's evidence against a pair counts less."""

    # Evidence against a pair with fewer terms on a side than this counts only in proportion.
    enough_terms: float
    # Whether the sides are varieties of one language, between which a copy is a translation.
    one_language: bool


class ScorerModel(NamedTuple):
    knowledge: Knowledge
    norms: Norms
    # Kept with the rest, so that a later release's weights change no saved model.
    classifier: Classifier
    leniency: Leniency

    def to_bytes(self) -> bytes:
        arrays = {
            name: np.asarray(value, LAYOUT[name][0]).tobytes()
            for part in self
            for name, value in part._asdict().items()
        }
        packed = zlib.compress(msgspec.msgpack.encode(arrays), 1)
        return b"%b%d\n%b" % (MAGIC, FORMAT_VERSION, packed)


def parse_model(content: bytes, name: object = "the scorer's model") -> ScorerModel:
    """Read what `ScorerModel.to_bytes` wrote. Messages call the file `name`."""
    head, _, packed = content.partition(b"\n")
    version = head.removeprefix(MAGIC)
    if not (head.startswith(MAGIC) and version.isdigit() and len(version) < 5):
        raise PreprocError(f"{name} is no scorer's model; `preproc score --save-model` writes one")
    if int(version) > FORMAT_VERSION:
        raise PreprocError(
            f"{name} has format version {int(version)}, and this preproc reads up to "
            f"{FORMAT_VERSION}; upgrade preproc"
        )
    try:
        unpacker = zlib.decompressobj()
        unpacked = unpacker.decompress(packed, MAX_MODEL_BYTES)
        if not unpacker.eof:
            raise ValueError("it is cut short")
        stored = msgspec.msgpack.decode(unpacked, type=dict[str, memoryview])
        lacking = ADDED_IN_VERSION_2 if int(version) < 2 else ()
        arrays: dict[str, Any] = {
            key: np.zeros(shape, kind) if key in lacking else _array(stored[key], kind, shape)
            for key, (kind, shape) in LAYOUT.items()
        }
        if not 0 < len(arrays["fingerprints"]) == len(arrays["alignments"]):
            raise ValueError("its pairs and their alignments differ in number")
    except (zlib.error, msgspec.DecodeError, KeyError, ValueError) as error:
        raise PreprocError(f"{name} is damaged ({error})") from None
    parts: list[Any] = [
        part(**{key: arrays[key] for key in part._fields})
        for part in (Knowledge, Norms, Classifier, Leniency)
    ]
    return ScorerModel(*parts)


def _array(content: memoryview, kind: str, shape: tuple[int, ...]) -> Any:
    # The copy is aligned, and in this machine's byte order.
    array = np.frombuffer(content, kind).reshape(shape).astype(kind.lstrip("<"))
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array
