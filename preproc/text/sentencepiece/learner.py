"""Learning a SentencePiece model."""

import io
import re
import threading
from collections.abc import Iterable, Iterator, Sequence

from preproc.errors import PreprocError, import_extra
from preproc.text.sentencepiece.segmenter import WORD_START

# Each thread sums its own share of the scores, so their number must not follow the machine.
LEARNING_THREADS = 16
SEED = 1


def learn_pieces(
    lines: Iterable[str],
    size: int,
    *,
    algorithm: str,
    coverage: float,
    terms: Sequence[str],
    sample: int,
) -> bytes:
    """Return a model file. `terms` stay whole, and `sample` limits the lines that are used."""
    library = import_extra("sentencepiece", "sentencepiece")
    library.set_random_generator_seed(SEED)
    # The first is the cause: the library turns the reader's error into one of its own.
    failures: list[Exception] = []

    def watched() -> Iterator[str]:
        try:
            yield from lines
        except Exception as error:
            failures.append(error)
            raise

    symbols = [term.replace(" ", WORD_START) for term in dict.fromkeys(terms) if term]
    model = io.BytesIO()

    def train() -> None:
        try:
            library.SentencePieceTrainer.train(
                sentence_iterator=watched(),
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


def _explain(error: Exception) -> str:
    message = " ".join(str(error).split())
    if re.search("sentences_.empty|required_chars_.empty|all_chars_count", message):
        return "SentencePiece has no text to learn from"
    # Its messages start with the place in its source, and the condition that failed.
    return f"SentencePiece cannot learn: {re.sub(r'^.*?[]] (?=.)', '', message)}"
