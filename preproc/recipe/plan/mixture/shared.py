"""The plan of a multilingual recipe, in which a text gets each step once, whatever pairs have it.

Line-wise steps work on each corpus's text in one language. Filters work on a pair's files, which
are gathered from those texts. A text loses a line once no pair has it left.
"""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import msgspec
import numpy as np

from preproc.files.fingerprint import digest_of
from preproc.recipe.plan.graph import READ, Plan
from preproc.recipe.plan.splits import Provenance, SharedText, Split, TextUse
from preproc.recipe.plan.task import Marks, Task, TaskContext, TaskResult
from preproc.recipe.schema import Recipe
from preproc.steps.bound import BoundStep
from preproc.steps.protected import Protected
from preproc.text.selection import MarkedSpec
from preproc.text.transform import TransformSpec

Holders = Sequence[tuple[Provenance, int]]


class MultilingualPlan(Plan):
    def __init__(self, recipe: Recipe, protected: Protected) -> None:
        super().__init__(recipe, protected)
        self._sources: dict[Hashable, SharedText] = {}
        self._names = Counter[tuple[str, ...]]()

    def add_split(self, split: Split) -> None:
        super().add_split(split)
        for side, language in enumerate(split.languages if len(split.languages) > 1 else ()):
            split.texts[language] = []
            for corpus in split.provenance.corpora:
                # A step that is limited to some corpora parts their texts when it comes.
                text = self._sources.setdefault(
                    (split.base, corpus.text_key(language)),
                    SharedText(corpus.files[language], corpus.inputs[side], corpus.reading),
                )
                split.texts[language].append(TextUse(text))

    def write(self, split: Split, languages: Iterable[str] | None = None) -> None:
        if not split.texts:
            super().write(split, languages)
            return
        wanted = [each for each in languages or split.languages if each in split.languages]
        if wanted and not split.provenance.readers:
            self._start(split)
        for language in wanted:
            if language not in split.files or split.waiting(language):
                self._advance(split, language)
            if language not in split.files or split.waiting(language):
                self._gather(split, language)

    def texts_of(self, split: Split, name: str) -> list[Path]:
        if name not in split.texts:
            return super().texts_of(split, name)
        self._advance(split, name, prune=True)
        return [use.text.file for use in split.texts[name]]

    def _start(self, split: Split) -> None:
        language = split.languages[0]
        self._advance(split, language)
        readers = [*filter(None, (use.text.reader for use in split.texts[language]))]
        for name in split.columns:
            self._gather_column(split, name, readers)
        split.provenance = replace(split.provenance, readers=(*readers,))

    def _advance(self, split: Split, language: str, *, prune: bool = False) -> None:
        """Give a side's texts the steps that they lack. With `prune`, drop unused lines too."""
        for place in range(len(split.provenance.corpora)):
            text, steps = split.texts[language][place].text, _lacking(split, language, place)
            users = [
                (other, at)
                for other in self.splits.values()
                for at, use in enumerate(other.texts.get(language, ()))
                if use.text is text
                and other.base == split.base
                and _lacking(other, language, at) == steps
            ]
            is_alone = len(users) == len(split.provenance.corpora) == 1
            holders = _holders(users)
            if is_alone and split.written.get(language) == split.texts[language][0].steps:
                # The pair's own file is as far, and has been filtered too.
                own = split.files[language]
                text = SharedText(own, own, reader=text.reader, holders=holders)
            if steps or not text.reader or (prune and not _are_same(holders, text.holders)):
                output = self._output(split, language, place, is_alone=is_alone)
                text = self._pass(
                    split, language, place, text, steps, holders=holders, output=output
                )
            for user, at in users:
                user.texts[language][at] = TextUse(text, len(user.steps[language]))

    def _output(self, split: Split, language: str, place: int, *, is_alone: bool) -> Path:
        if is_alone:
            return self._target(split, language)
        steps = split.steps[language]
        name = split.base, steps[-1].label if steps else READ, language
        self._names[name] += 1
        # Even after a named step, since the pairs' files are the ones that are kept.
        path = self.intermediate(self.part(str(self._names[name]), *name), split.name, READ)
        self.extents[path] = self.extent(split.own_corpora[place : place + 1], language, steps)
        return path

    def _pass(
        self,
        split: Split,
        language: str,
        place: int,
        text: SharedText,
        steps: Sequence[BoundStep],
        *,
        holders: Holders,
        output: Path,
    ) -> SharedText:
        titles = [f"{READ} {split.provenance.corpora[place].name}"] * (not text.reader)
        titles += [step.label for step in steps] or ["drop unused lines"] * bool(text.reader)
        selecting, key = _dependencies(holders, text)

        @self.task(
            titles,
            split.base,
            [language],
            inputs=[text.file, *self.learned_by(steps), *selecting],
            outputs=[output],
            key=(self.cache_keys(steps, language), self.protected, text.reading, key),
            unread=self.droppable & {*selecting} - {text.file},
        )
        def write(context: TaskContext) -> TaskResult:
            return _write_held(context, text, holders, output, self.specs(steps, language))

        return SharedText(output, output, reader=text.reader or write, holders=(*holders,))

    def _gather(self, split: Split, language: str) -> None:
        output, corpora = self._target(split, language), split.provenance.corpora
        if len(corpora) == 1:
            self._take(split, language, 0, output)
            return
        tasks = [
            self._take(split, language, at, self._part_of(output, at + 1, corpus))
            for at, corpus in enumerate(corpora)
        ]
        self._join(split, language, [task.outputs[0] for task in tasks], tasks)

    def _take(self, split: Split, language: str, place: int, output: Path) -> Task:
        """The pair's own lines of one corpus."""
        text, holders = split.texts[language][place].text, _holders([(split, place)])
        selecting, key = _dependencies(holders, text)

        @self.task(
            "gather",
            split.name,
            [language],
            inputs=[text.file, *selecting],
            outputs=[output],
            key=("gather", key),
            unread=self.droppable & {*selecting} - {text.file},
        )
        def take(context: TaskContext) -> TaskResult:
            return _write_held(context, text, holders, output, [])

        return take


def _lacking(split: Split, language: str, place: int) -> list[BoundStep]:
    corpus, steps = split.provenance.corpora[place], split.steps[language]
    return [
        msgspec.structs.replace(bound, settings=msgspec.structs.replace(bound.step, corpora=None))
        if bound.step.corpora
        else bound
        for bound in steps[split.texts[language][place].steps :]
        if corpus.is_among(bound.step.corpora)
    ]


def _holders(users: Sequence[tuple[Split, int]]) -> tuple[tuple[Provenance, int], ...]:
    """None, if one of them has every line."""
    if not all(split.provenance.selections for split, _ in users):
        return ()
    return tuple((split.provenance, place) for split, place in users)


def _are_same(holders: Holders, others: Holders) -> bool:
    return [(id(it), at) for it, at in holders] == [(id(it), at) for it, at in others]


def _dependencies(holders: Holders, text: SharedText) -> tuple[list[Path], str]:
    """The files and the key that say which of the text's lines the holders have.

    The lines that the text itself has are known by the task that wrote it.
    """
    own = () if _are_same(holders, text.holders) else holders
    files = dict.fromkeys(path for it, _ in own for path in it.files)
    member = os.path.relpath(text.path, text.file)
    return [*files], digest_of([(it.cache_key, at) for it, at in own], member)


def _marks(holders: Holders, context: TaskContext) -> Marks:
    key = tuple((it.selections[-1].task, at) for it, at in holders)
    each = (it.marks(context)[at] for it, at in holders)
    return context.marks(key, lambda: reduce(np.logical_or, each))


def _write_held(
    context: TaskContext,
    text: SharedText,
    holders: Holders,
    output: Path,
    specs: Sequence[TransformSpec],
) -> TaskResult:
    if _are_same(holders, text.holders):
        return context.write_sides([text.path], [specs], [output], reading=text.reading)
    marks = _marks(holders, context)
    if text.holders:
        marks = marks[_marks(text.holders, context)]
    spec = MarkedSpec(np.packbits(marks).tobytes(), specs)
    result = context.write_sides([text.path], [[spec]], [output], reading=text.reading)
    return msgspec.structs.replace(result, lines_out=int(np.count_nonzero(marks)))
