"""SentencePiece, through its own library: learning a model, and applying and undoing it."""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError, import_extra
from preproc.files.paths import StrPath
from preproc.files.reader import read_lines
from preproc.stages.step import Step, Transform, anywhere
from preproc.text.lines import each_line

ALGORITHMS = ("unigram", "bpe", "char", "word")
# Each thread sums its own share of the scores, so their number must not follow the machine.
LEARNING_THREADS = 16
SEED = 1
WORD_START = "▁"


@dataclass(frozen=True)
class EncodePieces(Step):
    name = "sentencepiece"

    model: bytes

    def load(self, native: bool) -> Transform:
        encode = _processor(self.model).encode
        return anywhere(each_line(lambda line: " ".join(encode(line, out_type=str))))


@dataclass(frozen=True)
class DecodePieces(Step):
    name = "undo sentencepiece"

    model: bytes

    def load(self, native: bool) -> Transform:
        decode = _processor(self.model).decode_pieces

        def join(line: str) -> str:
            pieces = [*filter(None, line.split(" "))]
            # A model with byte pieces can spell a line end.
            return decode(pieces).replace("\n", " ") if pieces else ""

        return anywhere(each_line(join))


def learn_pieces(
    paths: Sequence[StrPath],
    options: RunOptions,
    size: int,
    algorithm: str = "unigram",
    coverage: float = 0.9995,
    terms: Sequence[str] = (),
    sample: int = 0,
) -> bytes:
    """Return a model file. `terms` stay whole, and `sample` limits the lines that are used."""
    if algorithm not in ALGORITHMS:
        raise PreprocError(f"unknown algorithm {algorithm!r}; choose from {', '.join(ALGORITHMS)}")
    library = _library()
    library.set_random_generator_seed(SEED)
    # The first is the cause: the library turns the reader's error into one of its own.
    failures: list[Exception] = []

    def lines() -> Iterator[str]:
        try:
            for path in paths:
                yield from read_lines(path, options.reading)
        except Exception as error:
            failures.append(error)
            raise

    symbols = [term.replace(" ", WORD_START) for term in dict.fromkeys(terms) if term]
    model = io.BytesIO()

    def train() -> None:
        try:
            library.SentencePieceTrainer.train(
                sentence_iterator=lines(),
                model_writer=model,
                vocab_size=size,
                model_type=algorithm,
                character_coverage=coverage,
                user_defined_symbols=symbols,
                input_sentence_size=sample,
                num_threads=LEARNING_THREADS,
                minloglevel=2,
            )
        except (RuntimeError, ValueError, OSError) as error:
            failures.append(PreprocError(_explain(error)))
        except Exception as error:
            failures.append(error)

    # The library cannot be interrupted, so this thread stays free for Ctrl-C and SIGTERM.
    learning = threading.Thread(target=train, daemon=True)
    learning.start()
    while learning.is_alive():
        learning.join(0.1)
    if failures:
        raise failures[0]
    return model.getvalue()


def read_pieces(path: StrPath) -> bytes:
    try:
        with open(path, "rb") as file:
            model = file.read()
    except OSError as error:
        raise PreprocError(f"cannot read {path}: {error.strerror}") from None
    _processor(model, str(path))
    return model


def _explain(error: Exception) -> str:
    message = " ".join(str(error).split())
    if re.search("sentences_.empty|required_chars_.empty|all_chars_count", message):
        return "SentencePiece has no text to learn from"
    # Its messages start with the place in its source, and the condition that failed.
    return f"SentencePiece cannot learn: {re.sub(r'^.*?[]] (?=.)', '', message)}"


def _library() -> ModuleType:
    return import_extra("sentencepiece", "sentencepiece")


def _processor(model: bytes, name: str = "this") -> Any:
    processor = _library().SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(model)
    except (RuntimeError, ValueError, OSError):
        raise PreprocError(f"{name} is not a SentencePiece model; give its .model file") from None
    return processor
