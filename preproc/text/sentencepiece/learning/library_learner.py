"""Learning a model with the `sentencepiece` package's trainer, which holds every line in memory."""

import io
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import sentencepiece

from preproc.errors import PreprocError
from preproc.text.sentencepiece.model_file import ERRORS_ONLY, add_escapes, parse_model
from preproc.text.sentencepiece.options import PREPROC_OPTIONS, LearningOptions
from preproc.text.sentencepiece.spelling import escaped

# Each thread sums its own share of the scores, so their number must not follow the machine.
LEARNING_THREADS = 16
# In bytes. The trainer skips longer lines.
LONGEST_LINE = 1 << 30


def learn_from_lines(lines: Iterable[str], options: LearningOptions) -> bytes:
    """Learn a model, and return its file."""
    arguments: dict[str, Any] = {
        field.name: [*value] if isinstance(value, tuple) else value
        for field in fields(options)
        if (value := getattr(options, field.name)) != field.default
        if field.name not in ("random_seed", *PREPROC_OPTIONS)
    }
    sentencepiece.set_random_generator_seed(options.random_seed)
    # The first failure is the cause: the library turns the reader's error into one of its own.
    failures: list[Exception] = []

    def sentences() -> Iterator[str]:
        try:
            for line in lines:
                yield escaped(line) if options.escapes_marks else line
        except Exception as error:
            failures.append(error)
            raise

    file = io.BytesIO()

    def train() -> None:
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=sentences(),
                model_writer=file,
                max_sentence_length=LONGEST_LINE,
                num_threads=LEARNING_THREADS,
                minloglevel=ERRORS_ONLY,
                **arguments,
            )
        except (RuntimeError, ValueError, OSError) as error:
            failures.append(_explained(error, options))
        except Exception as error:
            failures.append(error)

    # The library cannot be interrupted, so this thread stays free for Ctrl-C and SIGTERM.
    learning = threading.Thread(target=train, daemon=True)
    learning.start()
    while learning.is_alive():
        learning.join(0.1)
    if failures:
        raise failures[0]
    if not options.escapes_marks:
        return file.getvalue()
    add_escapes(model := parse_model(file.getvalue()))
    return bytes(model.SerializeToString())


def _explained(error: Exception, options: LearningOptions) -> PreprocError:
    """The library's error, reworded with the names of the user's options."""
    message = " ".join(str(error).split())
    if re.search("sentences_.empty|required_chars_.empty|all_chars_count", message):
        return PreprocError("SentencePiece has no text to learn from")
    if most := re.search(r"too high .* <= (\d+)", message):
        return options.too_high(int(most[1]))
    if least := re.search(r"(?:required_chars\. |meta pieces \()\d+ vs (\d+)", message):
        return options.too_low(int(least[1]))
    if re.search(r"insert_id\(|\(vocab_size\) >= \(0\)", message):
        return PreprocError(f"{options.name('vocab_size')} is too low for the special pieces")
    if "input_sentence_size" in message:
        return PreprocError(f"{options.name('input_sentence_size')} must be 0, or above 100")
    # The library's messages start with the place in its source, and the condition that failed.
    return PreprocError(f"SentencePiece cannot learn: {re.sub(r'^.*?[]] (?=.)', '', message)}")
