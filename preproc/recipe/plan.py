"""The tasks of a recipe as they are gathered, and the passes that write a split's text."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.atomic import atomic_write
from preproc.files.options import ReadOptions
from preproc.files.output import write_output
from preproc.recipe.keys import nearest
from preproc.recipe.prepared import PREPROCESSING, TEXT
from preproc.recipe.protected import Protected
from preproc.recipe.segments import read_sides
from preproc.recipe.sources import Located
from preproc.recipe.splits import Split
from preproc.recipe.task import Bench, Facts, Task
from preproc.recipe.transforms import Applied
from preproc.settings.corpora import kind_of
from preproc.stages.step import Step

PARTS = "parts"
# The label of text that no step has changed.
READ = "read"


@dataclass
class Plan:
    workdir: Path
    languages: tuple[str, ...]
    protected: Protected
    splits: dict[str, Split] = field(default_factory=dict)
    # Each comes after those that write its inputs.
    tasks: list[Task] = field(default_factory=list)
    # Files whose words a task counts.
    counted: set[Path] = field(default_factory=set)
    _parts: dict[Path, tuple[Path, ...]] = field(default_factory=dict)

    def add(self, task: Task) -> Task:
        self.tasks.append(task)
        return task

    def text(self, *pieces: str) -> Path:
        return self.workdir / TEXT / ".".join(pieces)

    def part(self, *pieces: str) -> Path:
        return self.workdir / TEXT / PARTS / ".".join(pieces)

    def learned(self, name: str) -> Path:
        return self.workdir / PREPROCESSING / name

    def read_learned(self, name: str) -> bytes:
        return self.learned(name).read_bytes()

    def learned_by(self, steps: Iterable[Applied]) -> tuple[Path, ...]:
        return tuple(self.learned(name) for applied in steps for name in applied.files.values())

    def build(self, steps: Iterable[Applied]) -> list[Step]:
        return [applied.step(self.protected, self.read_learned) for applied in steps]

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
        self.add(
            Task(
                tuple(applied.label for applied in steps),
                split.name,
                (language,),
                (source, *self.learned_by(steps)),
                (output,),
                ([applied.identity for applied in steps], self.protected),
                lambda bench: bench.write_sides([source], [self.build(steps)], [output]),
            )
        )

    def _first_pass(self, split: Split) -> None:
        corpora = [
            self._as_lines(corpus, split.name, str(number))
            for number, corpus in enumerate(split.history.corpora, 1)
        ]
        outputs = tuple(self._target(split, language) for language in split.languages)
        if len(corpora) == 1:
            readers = [self._read(corpora[0], split, outputs)]
        else:
            readers = [
                self._read(
                    corpus, split, tuple(self.part(str(number), each.name) for each in outputs)
                )
                for number, corpus in enumerate(corpora, 1)
            ]
            for side, language in enumerate(split.languages):
                parts = tuple(reader.outputs[side] for reader in readers)
                self._join(split.name, language, parts, outputs[side], readers)
        split.history = replace(split.history, corpora=tuple(corpora), readers=tuple(readers))

    def _as_lines(self, corpus: Located, *name: str) -> Located:
        if corpus.format not in ("sgml", "xml"):
            return corpus
        outputs = {language: self.part(*name, "segments", language) for language in corpus.files}

        def extract(bench: Bench) -> Facts:
            texts = read_sides(corpus.files, corpus.format, corpus.reading)
            for path, text in zip(outputs.values(), texts, strict=True):
                write_output(path, text)
            lines = texts[0].count(b"\n")
            return Facts(lines, lines)

        title, settings = f"segments of {corpus.name}", (corpus.format, corpus.reading)
        files = tuple(outputs.values())
        self.add(Task((title,), name[0], (*outputs,), corpus.inputs, files, settings, extract))
        reading = ReadOptions("utf-8", max_line_bytes=corpus.reading.max_line_bytes)
        return replace(corpus, format="text", files=outputs, reading=reading)

    def _read(self, corpus: Located, split: Split, outputs: tuple[Path, ...]) -> Task:
        steps = {language: [*applied] for language, applied in split.steps.items()}
        every = [applied for side in steps.values() for applied in side]

        def action(bench: Bench) -> Facts:
            cutting = corpus.cutting()
            built = [[*cutting[each], *self.build(steps[each])] for each in steps]
            return bench.write_sides(corpus.inputs, built, outputs, corpus.reading)

        identities = [[applied.identity for applied in side] for side in steps.values()]
        return self.add(
            Task(
                (f"{READ} {corpus.name}", *dict.fromkeys(applied.label for applied in every)),
                split.name,
                split.languages,
                (*corpus.inputs, *self.learned_by(every)),
                outputs,
                (identities, self.protected, corpus.identity),
                action,
            )
        )

    def _join(
        self, split: str, language: str, parts: tuple[Path, ...], output: Path, readers: list[Task]
    ) -> None:
        def action(bench: Bench) -> Facts:
            concatenate(parts, output)
            return Facts(bench.lines(*readers), bench.lines(*readers))

        self._parts[output] = parts
        self.add(Task(("join",), split, (language,), parts, (output,), "join", action))


def concatenate(parts: Iterable[Path], output: Path) -> None:
    with atomic_write(output) as joined:
        for part in parts:
            with open(part, "rb") as file:
                shutil.copyfileobj(file, joined, 1 << 20)
