"""The reference engine's BPE: subword-nmt, with the corrections in docs/parity.md."""

import contextlib
import io
import types
from collections.abc import Callable
from typing import Any

from subword_nmt import apply_bpe, learn_bpe

from preproc.text.bpe.codes import END_OF_WORD, HEADER, Codes
from preproc.text.bpe.glossaries import Glossaries
from preproc.text.bpe.mending import Mender
from preproc.text.bpe.options import SegmenterOptions
from preproc.text.draws import Draws, line_state, stream_of
from preproc.text.lines import join_lines, split_lines

CACHE_WORDS = 200_000


def _with_globals(function: Any, **replaced: object) -> Callable[..., Any]:
    """A copy of a library's function with some globals replaced. The library stays unpatched."""
    namespace = function.__globals__ | replaced
    return types.FunctionType(function.__code__, namespace, argdefs=function.__defaults__)


class ReferenceSegmenter(apply_bpe.BPE):  # type: ignore[misc]
    def __init__(self, options: SegmenterOptions) -> None:
        codes = options.codes
        # The library exits on codes without merges, so it gets one that no word can hold.
        text = Codes(codes.merges or b"\t\0 \t\0\n", codes.separate_end).to_bytes().decode()
        vocabulary = {subword.decode() for subword in options.vocabulary}
        super().__init__(io.StringIO(text), separator=options.separator, vocab=vocabulary)
        if not codes.merges:
            self.bpe_codes.clear()
        # Undoing a merge that spells `</w>` from the text would invent characters.
        self.bpe_codes_reverse = {
            left + right: (left, right)
            for left, right in self.bpe_codes
            if right.endswith(END_OF_WORD) or not (left + right).endswith(END_OF_WORD)
        }
        if options.glossaries:
            glossaries = Glossaries(options.glossaries)
            self._isolate_glossaries, self.glossaries_regex = glossaries.isolate, glossaries.whole

        self._dropout = options.dropout
        self._stream = stream_of(options.seed, options.epoch)
        # The library's dropout calls `random.random()`, which must follow the line's number.
        self._draws = Draws()
        encode = _with_globals(apply_bpe.encode, random=self._draws)
        self._segment_tokens = _with_globals(apply_bpe.BPE.segment_tokens, encode=encode)
        self._mend = Mender(options)

    def segment_tokens(self, tokens: list[str], dropout: float = 0) -> list[str]:
        words = (" ".join(self._segment_tokens(self, [word], dropout)) for word in tokens if word)
        return [self._mend(word.encode()).decode() for word in words]

    def __call__(self, text: bytes, first_line: int) -> bytes:
        if len(self.cache) > CACHE_WORDS:
            self.cache.clear()
        segmented = []
        for number, line in enumerate(split_lines(text), first_line):
            self._draws.state = line_state(self._stream, number)
            segmented.append(self.process_line(line, self._dropout))
        return join_lines(segmented)


def learn_merges(counts: list[tuple[bytes, int]], merges: int, min_frequency: int) -> bytes:
    """The `left right` lines that the library learns from these words and their counts."""
    words = {word.decode(): count for word, count in counts if count and b"\r" not in word}
    if all(len(word) < 2 for word in words):
        return b""  # the library crashes where there is no pair
    learn = _with_globals(learn_bpe.learn_bpe, get_vocabulary=lambda *_: words, tqdm=iter)
    codes = io.StringIO()
    with contextlib.redirect_stderr(io.StringIO()):
        learn(None, codes, merges, min_frequency)
    return codes.getvalue().encode().removeprefix(HEADER)
