"""Continuing prompts with a language model, at once or through asyncio."""

import asyncio
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.inference.batcher import RequestBatcher
from preproc.nmt.inference.decoder import LONGEST_INPUT
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.search.requests import MAX_LENGTH, Candidate, Request, Search, check_count


class Continuer:
    """Continues raw prompts. A prompt's line number seeds its sampling."""

    def __init__(self, predictor: Predictor) -> None:
        if predictor.folder.translates:
            raise PreprocError(
                f"{predictor.folder.path} is a translation model; use `preproc translate`"
            )
        self._decoder = predictor.decoder
        self._side = predictor.folder.target
        self._batchers: WeakKeyDictionary[object, RequestBatcher] = WeakKeyDictionary()

    def continue_all(
        self, prompts: Sequence[str], search: Search, max_length: int, first_line: int = 0
    ) -> list[list[Hypothesis]]:
        segmented = self._side.segment(prompts)
        requests = [
            self._request(line, prompt, max_length)
            for line, prompt in enumerate(segmented, first_line)
        ]
        return list(map(self._hypotheses, segmented, self._decoder.decode(requests, search)))

    async def continue_one(
        self, prompt: str, line: int, search: Search, max_length: int
    ) -> list[Hypothesis]:
        (segmented,) = self._side.segment([prompt])
        batcher = self._batchers.setdefault(
            asyncio.get_running_loop(), RequestBatcher(self._decoder)
        )
        candidates = await batcher.decode(self._request(line, segmented, max_length), search)
        return self._hypotheses(segmented, candidates)

    def _request(self, line: int, segmented: str, max_length: int) -> Request:
        check_count("max_length", max_length, MAX_LENGTH)
        prompt = self._side.dictionary.encode_line(segmented)[:-1]
        if len(prompt) > LONGEST_INPUT:
            warn(
                f"line {line + 1} is too long, at {len(prompt)} subwords; "
                f"the model reads only the last {LONGEST_INPUT}"
            )
        return Request(line, {}, prompt[-LONGEST_INPUT:], max_length)

    def _hypotheses(self, segmented: str, candidates: list[Candidate]) -> list[Hypothesis]:
        # The prompt's subwords are used, since its ids have lost the unknown ones.
        wholes = [
            self._side.dictionary.split(segmented) + self._side.subwords(candidate.ids)
            for candidate in candidates
        ]
        texts = self._side.preprocessing.decode(list(map(" ".join, wholes)), self._side.name)
        return list(map(Hypothesis, texts, (candidate.score for candidate in candidates), wholes))
