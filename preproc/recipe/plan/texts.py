"""The text that a step learns from or compares with, in which no corpus's text counts twice.

If en-de and en-fr both read `ted.en`, each pair prepares and filters its own copy. A learner gets
one file instead, with every line that either pair has kept, in the corpus's order.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack
from io import BytesIO
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of
from preproc.files.output import open_output
from preproc.files.reader import read_blocks
from preproc.native.scan import count_lines
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.text.corpus_ranges import CorpusRanges

LINES_AT_ONCE = 1 << 13


class _Copy(NamedTuple):
    """One pair's copy of a corpus's text."""

    split: Split
    # The corpus's place in the split, from 0.
    place: int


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

    With `prefers_parts`, the corpora's own files stand for a file that was just joined from them.
    """
    copies: dict[Hashable, list[_Copy]] = {}
    for split in plan.splits.values():
        for place, key in enumerate(_text_keys(split, language)):
            copies.setdefault(key, []).append(_Copy(split, place))
    files: list[Path] = []
    for split in (split for split in splits if language in split.languages):
        if split.has_pair:
            keys = (key for key in _text_keys(split, language) if key in copies)
            files += (_plan_merging(plan, copies.pop(key), language) for key in keys)
        else:
            write_split(plan, split, [language])
            parts = plan.paths.corpus_parts(split.files[language], len(split.provenance.corpora))
            files += (
                parts if prefers_parts and parts[0] in plan.writers else [split.files[language]]
            )
    return files


def _text_keys(split: Split, language: str) -> Iterator[Hashable]:
    """A key for each corpus. Copies with equal keys differ only in the lines that were removed."""
    for corpus in split.provenance.corpora if language in split.languages else ():
        labels = (bound.label for bound in split.steps_of(corpus, language))
        yield split.base, split.is_fork, corpus.text_key(language), *labels


def _plan_merging(plan: Plan, copies: Sequence[_Copy], language: str) -> Path:
    """Return a file that has each line which any of the copies has."""
    unfiltered = [copy for copy in copies if not copy.split.provenance.selections]
    files = [_plan_cutting(plan, copy, language) for copy in unfiltered[:1] or copies]
    if len(files) == 1:
        return files[0]
    base, digest = copies[0].split.base, digest_of([path.name for path in files])[:12]
    output = plan.paths.part(base, "merged", digest, language, suffix=plan.paths.compression(base))
    if output in plan.writers:
        return output
    origins = [(split.provenance, place) for split, place in copies]
    corpus, reader = origins[0][0].corpora[origins[0][1]], origins[0][0].readers[origins[0][1]]

    @plan.task(
        f"merge {corpus.name}",
        base,
        [language],
        inputs=files,
        texts={output: language},
        upstream=[task for provenance, _ in origins for task in provenance.tasks],
        key=[(provenance.cache_key, place) for provenance, place in origins],
        corpus=corpus.source,
    )
    def merge(context: TaskContext) -> TaskResult:
        # For each line of the corpus, the first copy that has it, or -1.
        suppliers = np.full(context.lines(reader), -1, np.int32)
        streams: list[Iterator[bytes]] = []
        for path, (provenance, place) in zip(files, origins, strict=True):
            kept = provenance.marks(context)[place]
            supplied = kept & (suppliers < 0)
            suppliers[supplied] = len(streams)
            lines = chain.from_iterable(map(BytesIO, read_blocks(path, context.options.reading)))
            streams.append(compress(lines, supplied[kept].tobytes()))
        suppliers = suppliers[suppliers >= 0]
        with open_output(output) as file:
            for start in range(0, len(suppliers), LINES_AT_ONCE):
                numbers = suppliers[start : start + LINES_AT_ONCE].tolist()
                file.write(b"".join([next(streams[number]) for number in numbers]))
        return TaskResult(len(suppliers), len(suppliers))

    return output


def _plan_cutting(plan: Plan, copy: _Copy, language: str) -> Path:
    """Return a file that has only this corpus's lines of the split."""
    split = copy.split
    write_split(plan, split, [language])
    joined, scope = split.files[language], split.provenance.scope(None)
    if len(scope.chosen) == 1:
        return joined
    parts = plan.paths.corpus_parts(joined, len(scope.chosen))
    if parts[0] not in plan.writers:
        texts = dict.fromkeys(parts, language)

        @plan.task(
            "cut by corpus",
            split.name,
            [language],
            inputs=[joined],
            texts=texts,
            key="cut",
            scopes=[scope],
        )
        def cut(context: TaskContext) -> TaskResult:
            lines = _cut(joined, parts, scope.ranges(context), context)
            return TaskResult(lines, lines)

    return parts[copy.place]


def _cut(joined: Path, parts: Sequence[Path], corpora: CorpusRanges, context: TaskContext) -> int:
    """Write each corpus's lines into its part, and return the number of lines."""
    lines = 0
    with ExitStack() as stack:
        files = [stack.enter_context(open_output(part)) for part in parts]
        for block in read_blocks(joined, context.options.reading):
            corpora.map(lambda piece: files[piece.corpus].write(piece.texts[0]), [block], lines)
            lines += count_lines(block)
    return lines
