"""The text that a step learns from or compares with, in which no corpus's text counts twice.

If en-de and en-fr both read `ted.en`, each pair filters its own copy. A learner gets
one file instead, with every line that either pair has kept, in the corpus's order.
"""

from collections.abc import Hashable, Iterator, Sequence
from io import BytesIO
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of
from preproc.files.writing.output import open_output
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult

LINES_AT_ONCE = 1 << 13

# One pair's copy of a corpus's text: the pair's split, and the corpus's place in it from 0.
Copy = tuple[Split, int]


def learning_texts(
    plan: Plan, splits: Sequence[str], languages: Sequence[str], *, counts_words: bool = False
) -> dict[Path, str]:
    """The files of the named splits after every step so far, each with its language.

    `counts_words` says that the caller needs only their word counts, which are then taken
    while the files are written.
    """
    chosen = plan.splits.select(splits)
    texts = {
        path: language
        for language in languages
        for path in distinct_texts(plan, chosen, language, prefers_parts=counts_words)
    }
    if splits and not texts:
        raise PreprocError(f"{' and '.join(splits)} has no text in {' or '.join(languages)}")
    if counts_words:
        plan.counted.update(texts)
    return texts


def distinct_texts(
    plan: Plan, splits: Sequence[Split], language: str, *, prefers_parts: bool = False
) -> list[Path]:
    """The files that hold the splits' text in this language, after every step so far.

    With `prefers_parts`, a text that was just joined from several corpora is given as their files.
    """
    copies: dict[Hashable, list[Copy]] = {}
    for split in plan.splits.values():
        for place, key in enumerate(split.text_keys(language)):
            copies.setdefault(key, []).append((split, place))
    files: list[Path] = []
    for split in (split for split in splits if language in split.languages):
        if split.has_pair:
            keys = (key for key in split.text_keys(language) if key in copies)
            files += (_plan_merging(plan, copies.pop(key), language) for key in keys)
        else:
            write_split(plan, split, [language])
            parts = plan.paths.corpus_parts(split.files[language], len(split.provenance.corpora))
            files += (
                parts if prefers_parts and parts[0] in plan.writers else [split.files[language]]
            )
    return files


def _plan_merging(plan: Plan, copies: Sequence[Copy], language: str) -> Path:
    """Return a file that has each line which any of the copies has, in the corpus's order."""
    # A copy that no step has taken lines from has them all.
    unfiltered = [(split, place) for split, place in copies if not split.provenance.selections]
    files = [
        _plan_cutting(plan, split, language)[place] for split, place in unfiltered[:1] or copies
    ]
    if len(files) == 1:
        return files[0]
    first, first_place = copies[0]
    suffix, digest = plan.paths.compression(first.base), digest_of([path.name for path in files])
    output = plan.paths.part(first.base, "merged", digest[:12], language, suffix=suffix)
    if output in plan.writers:
        return output
    corpus = first.provenance.corpora[first_place]
    origins = [(split.provenance, place) for split, place in copies]

    @plan.task(
        f"merge {corpus.name}",
        first.base,
        [language],
        inputs=files,
        texts={output: language},
        upstream=[task for provenance, _ in origins for task in provenance.tasks],
        key=[(provenance.cache_key, place) for provenance, place in origins],
        corpus=corpus.source,
    )
    def merge(context: TaskContext) -> TaskResult:
        # For each line of the corpus, the number of the first copy that has it, or -1.
        suppliers = np.full(context.lines(first.provenance.readers[first_place]), -1, np.int32)
        streams: list[Iterator[bytes]] = []
        for path, (provenance, place) in zip(files, origins, strict=True):
            kept = provenance.marks(context)[place]
            supplied = kept & (suppliers < 0)
            suppliers[supplied] = len(streams)
            streams.append(compress(_read_lines(path, context), supplied[kept].tobytes()))
        order = suppliers[suppliers >= 0].data
        _write_lines(output, (next(streams[number]) for number in order))
        return TaskResult(len(order), len(order))

    return output


def _plan_cutting(plan: Plan, split: Split, language: str) -> list[Path]:
    """Return a file for each corpus of the split, with that corpus's lines in this language."""
    write_split(plan, split, [language])
    joined, provenance = split.files[language], split.provenance
    parts = plan.paths.corpus_parts(joined, len(provenance.corpora))
    if parts[0] in plan.writers:
        return parts

    @plan.task(
        "cut by corpus",
        split.name,
        [language],
        inputs=[joined],
        texts=dict.fromkeys(parts, language),
        upstream=provenance.tasks,
        key=provenance.cache_key,
    )
    def cut(context: TaskContext) -> TaskResult:
        lines, sizes = _read_lines(joined, context), provenance.sizes(context)
        for part, size in zip(parts, sizes, strict=True):
            _write_lines(part, islice(lines, size))
        return TaskResult(sum(sizes), sum(sizes))

    return parts


def _read_lines(path: Path, context: TaskContext) -> Iterator[bytes]:
    return chain.from_iterable(map(BytesIO, context.blocks(path)))


def _write_lines(path: Path, lines: Iterator[bytes]) -> None:
    with open_output(path) as file:
        while block := b"".join(islice(lines, LINES_AT_ONCE)):
            file.write(block)
