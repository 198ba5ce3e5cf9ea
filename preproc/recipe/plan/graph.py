"""The tasks of a recipe as they are gathered, and the passes that write a split's text."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from preproc.corpus.formats.segments import read_sides
from preproc.corpus.locate import CorpusFiles
from preproc.corpus.settings import kind_of
from preproc.errors import PreprocError, nearest
from preproc.files.atomic import atomic_write
from preproc.files.options import ReadOptions
from preproc.files.output import write_output
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Action, Task, TaskContext, TaskResult
from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.protected import Protected
from preproc.text.transform import TransformSpec
from preproc.workdir import TEXT, layout_of

PARTS = "parts"
# The label of text that no step has changed.
READ = "read"


class Plan:
    def __init__(self, recipe: Recipe, protected: Protected) -> None:
        self.workdir, self.languages, self.protected = recipe.workdir, recipe.languages, protected
        self.layout = layout_of(recipe.workdir, recipe.source, recipe.predicted)
        self.splits: dict[str, Split] = {}
        # Each comes after those that write its inputs.
        self.tasks: list[Task] = []
        # Files whose words a task counts.
        self.counted: set[Path] = set()
        # What each copied resource is a copy of: its content, or a file.
        self.originals: dict[Path, bytes | Path] = {}
        self._parts: dict[Path, tuple[Path, ...]] = {}
        self._shared = StepContext(
            protected=protected,
            recipe_folder=recipe.folder.absolute(),
            resource_folder=(recipe.workdir / pipeline.FOLDER).absolute(),
            trusted=True,
        )

    def task(
        self,
        title: str | Iterable[str],
        split: str | None = None,
        languages: Iterable[str] = (),
        *,
        inputs: Iterable[Path] = (),
        outputs: Iterable[Path],
        key: object,
    ) -> Callable[[Action], Task]:
        """A decorator that plans its function as a task. A pass has a title for each step."""

        def add(action: Action) -> Task:
            titles = (title,) if isinstance(title, str) else (*title,)
            self.tasks.append(
                Task(titles, split, (*languages,), (*inputs,), (*outputs,), key, action)
            )
            return self.tasks[-1]

        return add

    def text(self, *pieces: str) -> Path:
        return self.workdir / TEXT / ".".join(pieces)

    def part(self, *pieces: str) -> Path:
        return self.workdir / TEXT / PARTS / ".".join(pieces)

    def learned(self, name: str) -> Path:
        return self.workdir / pipeline.FOLDER / name

    def read_learned(self, name: str) -> bytes:
        return self.learned(name).read_bytes()

    def learned_by(self, steps: Iterable[BoundStep]) -> tuple[Path, ...]:
        return tuple(self.learned(name) for step in steps for name in step.files.values())

    def context(self, languages: Sequence[str], label: str = "") -> StepContext:
        return replace(self._shared, label=label, languages=(*languages,))

    def step_context(self, step: BoundStep, language: str) -> StepContext:
        """With the step's resources, and so only for a running task."""
        return self.context([language], step.label).with_files(step.files, self.read_learned)

    def specs(self, steps: Iterable[BoundStep], language: str) -> list[TransformSpec]:
        """Only for a running task, as it reads the steps' resources."""
        return [step.spec(self.context([language]), self.read_learned) for step in steps]

    def cache_keys(self, steps: Iterable[BoundStep], language: str) -> list[object]:
        return [step.cache_key(self.context([language])) for step in steps]

    def select(self, names: Sequence[str]) -> list[Split]:
        """`valid` stands for valid1, valid2 and so on as well."""
        for name in names:
            if not any(name in (split, kind_of(split)) for split in self.splits):
                raise PreprocError(
                    f"there is no split {name!r} at this point; {nearest(name, self.splits)}"
                )
        return [each for each in self.splits.values() if {each.name, kind_of(each.name)} & {*names}]

    def texts(self, splits: Sequence[str], names: Sequence[str]) -> tuple[Path, ...]:
        """The files of these splits and sides, with every step so far applied."""
        chosen = self.select(splits)
        for split in chosen:
            self.write(split, names)
        files = tuple(
            split.files[name] for name in names for split in chosen if name in split.files
        )
        if not files:
            raise PreprocError(f"{' and '.join(splits)} has no text in {' or '.join(names)}")
        return files

    def to_count(self, splits: Sequence[str], names: Sequence[str]) -> tuple[Path, ...]:
        """Files with the same words as `texts`, which are counted while they are written."""
        files = [
            part for path in self.texts(splits, names) for part in self._parts.get(path, [path])
        ]
        self.counted.update(files)
        return tuple(files)

    def write(self, split: Split, languages: Iterable[str] | None = None) -> None:
        """Plan the passes that apply the steps that are waiting."""
        wanted = [each for each in languages or split.languages if each in split.languages]
        if wanted and not split.files:
            self._first_pass(split)
        for language in wanted:
            if split.waiting(language):
                self._later_pass(split, language)

    def _target(self, split: Split, language: str) -> Path:
        steps = split.steps[language]
        split.written[language] = len(steps)
        split.files[language] = self.text(split.name, steps[-1].label if steps else READ, language)
        return split.files[language]

    def _later_pass(self, split: Split, language: str) -> None:
        steps, source = split.waiting(language), split.files[language]
        output = self._target(split, language)
        labels, inputs = [step.label for step in steps], [source, *self.learned_by(steps)]
        key = self.cache_keys(steps, language), self.protected

        @self.task(labels, split.name, [language], inputs=inputs, outputs=[output], key=key)
        def write(context: TaskContext) -> TaskResult:
            return context.write_sides([source], [self.specs(steps, language)], [output])

    def _first_pass(self, split: Split) -> None:
        corpora = [
            self._as_lines(corpus, split.name, str(number))
            for number, corpus in enumerate(split.provenance.corpora, 1)
        ]
        outputs = tuple(self._target(split, language) for language in split.languages)
        if len(corpora) == 1:
            readers = [self._read(corpora[0], split, outputs)]
        else:
            readers = [
                self._read(corpus, split, [self.part(str(number), each.name) for each in outputs])
                for number, corpus in enumerate(corpora, 1)
            ]
            for side in range(len(outputs)):
                self._join(split, side, readers)
        split.provenance = replace(split.provenance, corpora=tuple(corpora), readers=tuple(readers))

    def _as_lines(self, corpus: CorpusFiles, *name: str) -> CorpusFiles:
        if corpus.format not in ("sgml", "xml"):
            return corpus
        outputs = {language: self.part(*name, "segments", language) for language in corpus.files}
        title, key = f"segments of {corpus.name}", (corpus.format, corpus.reading)

        @self.task(title, name[0], outputs, inputs=corpus.inputs, outputs=outputs.values(), key=key)
        def extract(context: TaskContext) -> TaskResult:
            texts = read_sides(corpus.files, corpus.format, corpus.reading)
            for path, text in zip(outputs.values(), texts, strict=True):
                write_output(path, text)
            lines = texts[0].count(b"\n")
            return TaskResult(lines, lines)

        reading = ReadOptions("utf-8", max_line_bytes=corpus.reading.max_line_bytes)
        return replace(corpus, format="text", files=outputs, reading=reading)

    def _read(self, corpus: CorpusFiles, split: Split, outputs: Sequence[Path]) -> Task:
        steps = {language: [*side] for language, side in split.steps.items()}
        every = [step for side in steps.values() for step in side]
        labels = f"{READ} {corpus.name}", *dict.fromkeys(step.label for step in every)
        inputs = *corpus.inputs, *self.learned_by(every)
        keys = [self.cache_keys(side, language) for language, side in steps.items()]
        key = keys, self.protected, corpus.cache_key

        @self.task(labels, split.name, split.languages, inputs=inputs, outputs=outputs, key=key)
        def read(context: TaskContext) -> TaskResult:
            extractors = corpus.extractors()
            specs = [[*extractors[each], *self.specs(steps[each], each)] for each in steps]
            return context.write_sides(corpus.inputs, specs, outputs, reading=corpus.reading)

        return read

    def _join(self, split: Split, side: int, readers: list[Task]) -> None:
        output = split.files[language := split.languages[side]]
        parts = self._parts[output] = tuple(each.outputs[side] for each in readers)

        @self.task("join", split.name, [language], inputs=parts, outputs=[output], key="join")
        def join(context: TaskContext) -> TaskResult:
            concatenate(parts, output)
            return TaskResult(context.lines(*readers), context.lines(*readers))


def concatenate(parts: Iterable[Path], output: Path) -> None:
    with atomic_write(output) as joined:
        for part in parts:
            with open(part, "rb") as file:
                shutil.copyfileobj(file, joined, 1 << 20)
