"""`preproc.Translator` and `preproc.Generator`: trained models in Python."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from functools import partial
from typing import TypedDict, Unpack, overload

from preproc.arguments import checked
from preproc.errors import PreprocError
from preproc.files.paths import StrPath, split_member, stands_for
from preproc.files.reading import ReadOptions
from preproc.files.stored.folder import MODEL, Folder
from preproc.filling import PLAIN_TEXT
from preproc.filling.choice import open_input
from preproc.filling.interface import Tally
from preproc.nmt.evaluation.eval_set import EvalSet, listed_paths
from preproc.nmt.evaluation.scoring import Scores, evaluate
from preproc.nmt.inference.continuation import Continuer
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.inference.streaming import BLOCK_BYTES, answer_lines
from preproc.nmt.inference.whole_files import fill_file
from preproc.nmt.search.requests import DEFAULT_MAX_LENGTH, Search, prompt_search


class _SearchKeys(TypedDict, total=False):
    """The keyword arguments of `translate`, for its overloads."""

    beam: int | None
    length_penalty: float
    top_k: int | None
    temperature: float
    seed: int
    source_lang: str | None
    target_lang: str | None
    tag: str | None


class Translator:
    """Translates raw text with the model and the preprocessing in a model folder.

    >>> Translator("work/model").translate(["Two dogs play in the snow."])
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
        copy: bool = True,
        split: bool = True,
        recase: bool = True,
        keep_loops: bool = False,
        protect: str | Sequence[str] = (),
        glossary: StrPath | Mapping[str, str] | None = None,
    ) -> None:
        self._predictor = Predictor.open(
            model,
            device,
            batch_tokens,
            trust_code=trust_code,
            checkpoint=checkpoint,
            copy=copy,
            split=split,
            recase=recase,
            keep_loops=keep_loops,
            protect=_listed(protect),
            glossaries=[] if glossary is None else [glossary],
        )
        self._predictor.folder.check_translates()
        # A predictor for each (source_lang, target_lang, tag) that a call has asked for.
        self._steered: dict[tuple[str | None, ...], Predictor] = {}

    @overload
    def translate(self, text: str, **search: Unpack[_SearchKeys]) -> str: ...  # type: ignore[overload-overlap]

    @overload
    def translate(self, text: Iterable[str], **search: Unpack[_SearchKeys]) -> list[str]: ...

    @checked
    def translate(
        self,
        text: str | Iterable[str],
        *,
        beam: int | None = None,
        length_penalty: float = Search.length_penalty,
        top_k: int | None = None,
        temperature: float = Search.temperature,
        seed: int = Search.seed,
        source_lang: str | None = None,
        target_lang: str | None = None,
        tag: str | None = None,
    ) -> str | list[str]:
        """Translate a sentence or a paragraph, or each of a list.

        The search has a beam of 5 (for SynST, 1), unless `top_k` asks for sampling.
        Leave out `source_lang` or `target_lang` if the model has only one such language.
        """
        search = Search(beam, 1, length_penalty, top_k, temperature, seed)
        texts = [best.text for (best,) in self._search(text, search, source_lang, target_lang, tag)]
        return texts[0] if isinstance(text, str) else texts

    @checked
    def translate_file(
        self,
        path: StrPath,
        output: StrPath,
        *,
        format: str | None = None,
        retranslate: bool = False,
        encoding: str | None = None,
        beam: int | None = None,
        length_penalty: float = Search.length_penalty,
        source_lang: str | None = None,
        target_lang: str | None = None,
        tag: str | None = None,
    ) -> Tally:
        """Translate an XLIFF, PO, SRT, WebVTT or plain text file, as `preproc translate` does.

        The result counts the texts that were `filled`, `kept` and `left`.
        """
        search, steering = Search(beam, 1, length_penalty), (source_lang, target_lang, tag)
        model_files = Folder(self._predictor.folder.path, MODEL).files()
        archive, member = split_member(path)
        if any(stands_for(file, output) for file in [*model_files, *[archive] * bool(member)]):
            raise PreprocError(f"{output} would be written over; give output another name")
        with open_input(path, format, ReadOptions(encoding)) as opened:
            if opened.format != PLAIN_TEXT:
                opened.check_output(output)
                return fill_file(self._predictor, opened, output, search, steering, retranslate)
            steered, blocks = self._predictor.steered(*steering), opened.blocks(BLOCK_BYTES)
            answer, side = partial(steered.translate, search=search), steered.folder.source
            return Tally(
                answer_lines("translate", answer, side, blocks, source=path, output=output)
            )

    @checked
    def nbest(
        self,
        sentences: str | Iterable[str],
        n: int,
        *,
        beam: int | None = None,
        length_penalty: float = Search.length_penalty,
        top_k: int | None = None,
        temperature: float = Search.temperature,
        seed: int = Search.seed,
        source_lang: str | None = None,
        target_lang: str | None = None,
        tag: str | None = None,
    ) -> list[list[Hypothesis]]:
        """`n` hypotheses for each sentence, best first, with `text`, `score` and `subwords`."""
        search = Search(beam, n, length_penalty, top_k, temperature, seed)
        return self._search(sentences, search, source_lang, target_lang, tag)

    @checked
    def evaluate(
        self,
        split: str | None = None,
        *,
        workdir: StrPath | None = None,
        source: StrPath | None = None,
        reference: StrPath | Iterable[StrPath] | None = None,
        beam: int | None = None,
        length_penalty: float = Search.length_penalty,
        tokenizer: str | None = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
        tag: str | None = None,
        gold_spans: bool = False,
        keep_overlap: bool = False,
    ) -> Scores:
        """Score a split of a work folder (by default, test), or a raw file and its references.

        A split's lines that the model was trained on are left out, unless `keep_overlap`.
        """
        search = Search(beam, length_penalty=length_penalty)
        eval_set = EvalSet(
            split=split,
            workdir=workdir,
            source=source,
            references=listed_paths(reference),
            source_lang=source_lang,
            target_lang=target_lang,
            tag=tag,
            keep_overlap=keep_overlap,
        )
        return evaluate(
            self._predictor, eval_set, search, tokenizer=tokenizer, gold_spans=gold_spans
        )

    def _search(
        self, text: str | Iterable[str], search: Search, *route: str | None
    ) -> list[list[Hypothesis]]:
        if route not in self._steered:
            self._steered[route] = self._predictor.steered(*route)
        return self._steered[route].translate(_listed(text), search)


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


def _listed(text: str | Iterable[str]) -> list[str]:
    # A string is an iterable too, but nobody means its characters.
    return [text] if isinstance(text, str) else list(text)
