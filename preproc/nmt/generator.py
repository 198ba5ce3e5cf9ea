"""`preproc.Generator`: a language model in Python."""

import asyncio
from collections.abc import AsyncGenerator, Iterable

from preproc.arguments import checked
from preproc.files.paths import StrPath
from preproc.nmt.evaluation.eval_set import EvalSet, listed_paths
from preproc.nmt.evaluation.scoring import Scores, evaluate
from preproc.nmt.inference.continuation import Continuer
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.search.requests import DEFAULT_MAX_LENGTH, Search, prompt_search


class Generator:
    """Continues raw prompts. A result is the prompt and its continuation, as plain text.

    Each token is sampled from the `top_k` likeliest, 10 by default, so `top_k=1` is greedy. A
    result depends on the prompt, the seed and the prompt's index in the call, and never on what
    else is in the batch.

    >>> Generator("work/model").generate(["A man", "Two dogs"], seed=7)
    """

    @checked
    def __init__(
        self,
        model: StrPath,
        *,
        device: str | None = None,
        batch_tokens: int | None = None,
        trust_code: bool = False,
        checkpoint: int | None = None,
    ) -> None:
        self._predictor = Predictor.open(
            model, device, batch_tokens, trust_code=trust_code, checkpoint=checkpoint
        )
        self._continuer = Continuer(self._predictor)

    @checked
    def generate(
        self,
        prompts: str | Iterable[str],
        *,
        top_k: int | None = None,
        temperature: float = Search.temperature,
        seed: int = Search.seed,
        max_length: int = DEFAULT_MAX_LENGTH,
    ) -> list[str]:
        """One result for each prompt, in their order."""
        search = prompt_search(top_k=top_k, temperature=temperature, seed=seed)
        results = self._continuer.continue_all(_listed(prompts), search, max_length)
        return [best.text for (best,) in results]

    @checked
    async def generate_async(
        self,
        prompt: str,
        *,
        top_k: int | None = None,
        temperature: float = Search.temperature,
        seed: int = Search.seed,
        max_length: int = DEFAULT_MAX_LENGTH,
    ) -> str:
        """Continue one prompt. Concurrent calls share a batch, and a cancelled one drops out."""
        search = prompt_search(top_k=top_k, temperature=temperature, seed=seed)
        return await self._continuer.continue_one(prompt, 0, search, max_length)

    @checked
    async def as_completed(
        self,
        prompts: str | Iterable[str],
        *,
        top_k: int | None = None,
        temperature: float = Search.temperature,
        seed: int = Search.seed,
        max_length: int = DEFAULT_MAX_LENGTH,
    ) -> AsyncGenerator[tuple[int, str], None]:
        """Yield (index, result) as each prompt finishes. Closing the iterator cancels the rest."""
        search = prompt_search(top_k=top_k, temperature=temperature, seed=seed)

        async def numbered(index: int, prompt: str) -> tuple[int, str]:
            return index, await self._continuer.continue_one(prompt, index, search, max_length)

        tasks = [asyncio.create_task(numbered(*pair)) for pair in enumerate(_listed(prompts))]
        try:
            for task in asyncio.as_completed(tasks):
                yield await task
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    @checked
    def evaluate(
        self,
        split: str | None = None,
        *,
        workdir: StrPath | None = None,
        reference: StrPath | Iterable[StrPath] | None = None,
        keep_overlap: bool = False,
    ) -> Scores:
        """The NLL and perplexity of a work folder's split (by default, test), or of raw files.

        A split's lines that the model was trained on are left out, unless `keep_overlap`.
        """
        eval_set = EvalSet(
            split=split,
            workdir=workdir,
            references=listed_paths(reference),
            keep_overlap=keep_overlap,
        )
        return evaluate(self._predictor, eval_set, Search())


def _listed(prompts: str | Iterable[str]) -> list[str]:
    # A string is an iterable too, but nobody means its characters.
    return [prompts] if isinstance(prompts, str) else list(prompts)
