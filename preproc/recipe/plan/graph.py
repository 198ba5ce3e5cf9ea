"""The tasks of a recipe as they are gathered, and the passes that write a split's text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import NamedTuple

from preproc.corpus.locate import CorpusFiles
from preproc.corpus.settings import is_held_out, kind_of
from preproc.engine.ranges import concatenate
from preproc.errors import PreprocError, nearest
from preproc.files.compression import ZSTD
from preproc.files.output import open_output
from preproc.files.reader import BLOCK_BYTES
from preproc.recipe.plan.corpora import CorpusLines
from preproc.recipe.plan.splits import Scope, Split
from preproc.recipe.plan.task import Action, Task, TaskContext, TaskResult
from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.protected import Protected
from preproc.text.corpus_ranges import LimitedSpec
from preproc.text.transform import TransformSpec
from preproc.workdir import TEXT, layout_of

PARTS = "parts"
SCRATCH = ".unpacking"
# The label of text that no step has changed.
READ = "read"
# About how much a step lengthens the text.
SUBWORD_GROWTH = 1.5
OTHER_GROWTH = 1.03


class Extent(NamedTuple):
    """How large a file will be, for `--dry-run`."""

    corpora: Sequence[CorpusFiles]
    # The languages or further columns that it holds.
    names: Sequence[str]
    # Its bytes for each of their bytes in the corpora, and for each line.
    per_byte: float = 1
    per_line: float = 0


class Plan:
    def __init__(self, recipe: Recipe, protected: Protected) -> None:
        self.workdir, self.protected = recipe.workdir, protected
        self.languages, self.directions = recipe.used_languages, recipe.trained
        self.is_multilingual, self.temperature = recipe.is_multilingual, recipe.temperature or 1.0
        self.output, self.target_tags = recipe.output, recipe.target_tags
        self.keep_overlap = recipe.keep_overlap
        self.layout = layout_of(
            recipe.workdir, recipe.source, recipe.predicted, binarized=self.output.binarizes
        )
        self.splits: dict[str, Split] = {}
        # Each comes after those that write its inputs.
        self.tasks: list[Task] = []
        # Files whose words a task counts.
        self.counted: set[Path] = set()
        # What each copied resource is a copy of: its content, or a file.
        self.originals: dict[Path, bytes | Path] = {}
        # Files that are removed once no task of the run needs them.
        self.droppable: set[Path] = set()
        self.downloads: set[Path] = set()
        # For what tasks need only while they run.
        self.scratch = self.part(SCRATCH)
        self.extents: dict[Path, Extent] = {}
        # By language: what a fine-tuned model has, which counts where the recipe has no text.
        self.inherited_steps: dict[str, list[BoundStep]] = {}
        self._named = {step.name for step in recipe.steps}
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
        unread: Iterable[Path] = (),
        scopes: Sequence[Scope] = (),
    ) -> Callable[[Action], Task]:
        """A decorator that plans its function as a task. A pass has a title for each step.

        A task has `scopes` if it must know where each corpus lies in its text.
        """
        read = (*inputs,)
        further = dict.fromkeys(path for it in scopes for path in it.files if path not in read)
        skipped = frozenset([*unread, *self.droppable.intersection(further)])
        full_key = key, [scope.chosen for scope in scopes]

        def add(action: Action) -> Task:
            titles = (title,) if isinstance(title, str) else (*title,)
            files = (*read, *further), (*outputs,)
            self.tasks.append(Task(titles, split, (*languages,), *files, full_key, action, skipped))
            return self.tasks[-1]

        return add

    def add_split(self, split: Split) -> None:
        self.splits[split.name] = split

    @property
    def tags(self) -> list[str]:
        """Those that need ids."""
        corpora = (corpus for split in self.splits.values() for corpus in split.provenance.corpora)
        return sorted({*self.target_tags.values(), *(it.tag for it in corpora if it.tag)})

    def text(self, *pieces: str) -> Path:
        return self.workdir / TEXT / ".".join(pieces)

    def part(self, *pieces: str) -> Path:
        return self.workdir / TEXT / PARTS / ".".join(pieces)

    def intermediate(self, path: Path, split: str, label: str) -> Path:
        """The file of a split's text after a step, which the recipe may compress or drop."""
        if self.output.intermediate == "drop" and self._is_intermediate(split, label):
            self.droppable.add(path)
        return Path(f"{path}{self.compression(split, label)}")

    def compression(self, split: str, label: str) -> str:
        is_compressed = self.output.intermediate == "compress" and self._is_intermediate(
            split, label
        )
        return ZSTD.suffixes[0] if is_compressed else ""

    def _is_intermediate(self, split: str, label: str) -> bool:
        return not is_held_out(split) and label not in self._named

    def extent(
        self, corpora: Sequence[CorpusFiles], name: str, steps: Iterable[BoundStep] = ()
    ) -> Extent:
        growth = (SUBWORD_GROWTH if each.step.makes_subwords else OTHER_GROWTH for each in steps)
        return Extent(corpora, [name], prod(growth))

    def next_file(self, split: Split, label: str, name: str) -> Path:
        """Move a language, a column or a stream of the split on to the labelled step."""
        path = self.text(split.name, label, name)
        # A stream, such as the trees, is a result in itself.
        split.files[name] = (
            path if name in split.streams else self.intermediate(path, split.name, label)
        )
        if name in split.streams:
            self.extents[path] = self.extents[split.files[split.streams[name].language]]
        else:
            self.extents[split.files[name]] = self.extent(
                split.own_corpora, name, split.steps.get(name, ())
            )
        return split.files[name]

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
        """`valid` stands for valid1, valid2 and so on as well, and for those of each pair."""
        known = {name: {name, it.base, kind_of(name)} for name, it in self.splits.items()}
        for name in names:
            if not any(name in own for own in known.values()):
                choices = dict.fromkeys([*(it.base for it in self.splits.values()), *self.splits])
                raise PreprocError(
                    f"there is no split {name!r} at this point; {nearest(name, choices)}"
                )
        return [each for name, each in self.splits.items() if known[name] & {*names}]

    def training_steps(self, language: str) -> list[BoundStep]:
        return self._steps_in(["train"], language)

    def steps_for_new_text(self) -> dict[str, list[BoundStep]]:
        """Those of the test set, else of the valid or training set."""
        sides = {it: self._steps_in(["test", "valid", "train"], it) for it in self.languages}
        # New text is from none of the corpora that a step is limited to.
        return {side: [it for it in steps if not it.step.corpora] for side, steps in sides.items()}

    def _steps_in(self, kinds: Sequence[str], language: str) -> list[BoundStep]:
        splits = sorted(self.splits.values(), key=lambda split: split.base)
        own = (it for kind in kinds for it in splits if kind_of(it.name) == kind)
        sides = (split.steps[language] for split in own if language in split.steps)
        return next(sides, self.inherited_steps.get(language, []))

    def texts(self, splits: Sequence[str], names: Sequence[str]) -> tuple[Path, ...]:
        """The files of these splits and sides, with every step so far applied."""
        return (*self.texts_by_language(splits, names),)

    def texts_by_language(self, splits: Sequence[str], names: Sequence[str]) -> dict[Path, str]:
        """Each file once, with its language."""
        chosen = self.select(splits)
        found = {(it.name, name): self.texts_of(it, name) for it in chosen for name in names}
        files = {path: name for name in names for it in chosen for path in found[it.name, name]}
        if not files:
            raise PreprocError(f"{' and '.join(splits)} has no text in {' or '.join(names)}")
        return files

    def texts_of(self, split: Split, name: str) -> list[Path]:
        self.write(split, [name])
        return [split.files[name]] if name in split.files else []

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
        return self.next_file(split, steps[-1].label if steps else READ, language)

    def _later_pass(self, split: Split, language: str) -> None:
        steps, source = split.waiting(language), split.files[language]
        output = self._target(split, language)
        labels, inputs = [step.label for step in steps], [source, *self.learned_by(steps)]
        key = self.cache_keys(steps, language), self.protected
        scopes = [split.provenance.scope(bound.step.corpora) for bound in steps]

        @self.task(
            labels,
            split.name,
            [language],
            inputs=inputs,
            outputs=[output],
            key=key,
            scopes=scopes if any(bound.step.corpora for bound in steps) else (),
        )
        def write(context: TaskContext) -> TaskResult:
            specs = [
                spec if all(scope.chosen) else LimitedSpec(spec, scope.ranges(context))
                for spec, scope in zip(self.specs(steps, language), scopes, strict=True)
            ]
            return context.write_sides([source], [specs], [output])

    def _first_pass(self, split: Split) -> None:
        corpora = split.provenance.corpora
        outputs = tuple(self._target(split, language) for language in split.languages)
        if len(corpora) == 1:
            readers = [self._read(corpora[0], split, outputs)]
        else:
            readers = [
                self._read(corpus, split, [self._part_of(each, number, corpus) for each in outputs])
                for number, corpus in enumerate(corpora, 1)
            ]
            for side, language in enumerate(split.languages):
                parts = self._parts[outputs[side]] = tuple(each.outputs[side] for each in readers)
                self._join(split, language, parts, readers)
        for name in split.columns:
            self._gather_column(split, name, readers)
        split.provenance = replace(split.provenance, readers=tuple(readers))

    def _part_of(self, joined: Path, number: int, corpus: CorpusLines) -> Path:
        part = self.part(str(number), joined.name)
        self.extents[part] = self.extents[joined]._replace(corpora=[corpus.source])
        if self.output.intermediate == "drop" and not is_held_out(joined.name.partition(".")[0]):
            self.droppable.add(part)
        return part

    def _read(self, corpus: CorpusLines, split: Split, outputs: Sequence[Path]) -> Task:
        steps = {
            language: [bound for bound in side if corpus.is_among(bound.step.corpora)]
            for language, side in split.steps.items()
        }
        every = [step for side in steps.values() for step in side]
        labels = f"{READ} {corpus.name}", *dict.fromkeys(step.label for step in every)
        inputs = *corpus.inputs, *self.learned_by(every)
        keys = [self.cache_keys(side, language) for language, side in steps.items()]
        key = keys, self.protected, corpus.cache_key

        @self.task(labels, split.name, split.languages, inputs=inputs, outputs=outputs, key=key)
        def read(context: TaskContext) -> TaskResult:
            specs = [self.specs(steps[each], each) for each in steps]
            files = [*corpus.files.values()]
            return context.write_sides(files, specs, outputs, reading=corpus.reading)

        return read

    def _gather_column(self, split: Split, name: str, readers: Sequence[Task]) -> None:
        corpora = split.provenance.corpora
        if len(corpora) == 1:
            split.files[name] = corpora[0].extra_columns[name]
            return
        joined = self.next_file(split, READ, name)
        parts = [
            corpus.extra_columns.get(name) or self._blank(self._part_of(joined, at, corpus), reader)
            for at, (corpus, reader) in enumerate(zip(corpora, readers, strict=True), 1)
        ]
        self._join(split, name, parts, readers)

    def _blank(self, output: Path, reader: Task) -> Path:
        """A corpus's part of a column that it lacks."""
        inputs = reader.outputs

        @self.task(
            "blank", reader.split, inputs=inputs, outputs=[output], key="blank", unread=inputs
        )
        def blank(context: TaskContext) -> TaskResult:
            lines = context.lines(reader)
            with open_output(output) as file:
                for done in range(0, lines, BLOCK_BYTES):
                    file.write(b"\n" * min(BLOCK_BYTES, lines - done))
            return TaskResult(lines, lines)

        return output

    def _join(
        self, split: Split, name: str, parts: Sequence[Path], readers: Sequence[Task]
    ) -> None:
        output = split.files[name]

        @self.task("join", split.name, [name], inputs=parts, outputs=[output], key="join")
        def join(context: TaskContext) -> TaskResult:
            concatenate(parts, output, context.options)
            return TaskResult(context.lines(*readers), context.lines(*readers))
