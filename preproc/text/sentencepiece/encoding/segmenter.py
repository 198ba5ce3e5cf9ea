"""Splitting lines into a model's pieces, with either engine, and joining them again."""

from dataclasses import dataclass

from preproc.errors import PreprocError
from preproc.native.scan import COMPILED
from preproc.text.draws import stream_of
from preproc.text.transform import KernelSpec, Transform


def algorithm_of(model: bytes) -> str:
    """The model's algorithm, such as "unigram". Raises `ValueError` for any fault in the file."""
    if not COMPILED:
        from preproc.text.sentencepiece.encoding.reference import checked_algorithm

        return checked_algorithm(model)
    from preproc.text.sentencepiece._model import Model

    return Model(model).checked_algorithm()


def check_model(content: bytes, name: str = "this", *, alpha: float = 0) -> bytes:
    """Return the content, if it is a model that can sample with `alpha`. `name` is for messages."""
    try:
        algorithm = algorithm_of(content)
    except ValueError as error:
        raise PreprocError(
            f"{name} is not a SentencePiece model ({error}); give its .model file"
        ) from None
    if alpha and algorithm not in ("unigram", "bpe"):
        raise PreprocError(f"{name} is a {algorithm} model, which has nothing to sample")
    if alpha > 1 and algorithm == "bpe":
        raise PreprocError(f"{name} is a BPE model, whose alpha is a probability of at most 1")
    return content


@dataclass(frozen=True)
class EncoderSpec(KernelSpec):
    name = "sentencepiece"

    model: bytes
    # Whether to write ids in place of pieces.
    ids: bool = False
    # Above 0, pieces are sampled: a unigram model's smoothing, or a BPE model's dropout.
    alpha: float = 0.0
    seed: int = 1
    epoch: int = 0
    # The pieces that have ids in the dictionary. If there are any, sampling avoids all others.
    with_ids: tuple[bytes, ...] = ()

    @property
    def numbered(self) -> bool:
        return self.alpha > 0

    def kernel(self) -> Transform:
        from preproc.text.sentencepiece._model import Model
        from preproc.text.sentencepiece.encoding._encoder import Encoder

        stream = stream_of(self.seed, self.epoch)
        return Encoder(Model(self.model), self.ids, self.alpha, stream, frozenset(self.with_ids))

    def reference(self) -> Transform:
        from preproc.text.sentencepiece.encoding.reference import reference_encoder

        stream = stream_of(self.seed, self.epoch)
        return reference_encoder(self.model, self.ids, self.alpha, stream, frozenset(self.with_ids))


@dataclass(frozen=True)
class DecoderSpec(KernelSpec):
    name = "undo sentencepiece"

    model: bytes
    ids: bool = False
    # Whether `▁` becomes a space also in a piece that the model lacks, such as a protected match.
    unmarks_unknown: bool = False

    def reference(self) -> Transform:
        from preproc.text.sentencepiece.encoding.reference import reference_decoder

        return reference_decoder(self.model, self.ids, self.unmarks_unknown)

    def kernel(self) -> Transform:
        from preproc.text.sentencepiece._model import Model
        from preproc.text.sentencepiece.encoding._decoder import Decoder

        return Decoder(Model(self.model), self.ids, self.unmarks_unknown)
