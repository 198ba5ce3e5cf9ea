"""A split while it is being planned: where its text is, and where its lines came from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from preproc.recipe.sources import Located
from preproc.recipe.task import Bench, Task
from preproc.recipe.transforms import Applied


@dataclass(frozen=True)
class Cut:
    """A step that took some of a split's lines."""

    task: Task
    # Ascending, from 0, in the text before the step.
    numbers: Callable[[Bench], Iterable[int]]
    # Whether the split went on with those lines, or with all others.
    keep: bool

    def before(self, positions: Iterable[int], bench: Bench) -> Iterator[int]:
        """Where the lines at these ascending positions after the step were before it."""
        numbers = iter(self.numbers(bench))
        passed, upcoming = 0, next(numbers, None)
        for position in positions:
            while upcoming is not None and (
                passed < position if self.keep else upcoming <= position + passed
            ):
                passed, upcoming = passed + 1, next(numbers, None)
            yield upcoming if self.keep and upcoming is not None else position + passed


@dataclass(frozen=True)
class History:
    """Enough to find any line's origin, so that no line carries it through the steps."""

    corpora: tuple[Located, ...]
    # The first pass over each corpus.
    readers: tuple[Task, ...] = ()
    cuts: tuple[Cut, ...] = ()

    @property
    def tasks(self) -> tuple[Task, ...]:
        return (*self.readers, *(cut.task for cut in self.cuts))

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(path for task in self.tasks for path in task.outputs)

    def lines(self, bench: Bench) -> int:
        return bench.lines(self.cuts[-1].task) if self.cuts else bench.lines(*self.readers)

    def origins(self, positions: Iterable[int], bench: Bench) -> Iterator[tuple[int, int]]:
        """Each ascending position's corpus and line, both from 0."""
        for cut in reversed(self.cuts):
            positions = cut.before(positions, bench)
        sizes = [bench.lines(reader) for reader in self.readers]
        corpus = start = 0
        for position in positions:
            while position >= start + sizes[corpus]:
                corpus, start = corpus + 1, start + sizes[corpus]
            yield corpus, position - start


@dataclass
class Split:
    name: str
    history: History
    # Every line-wise step so far, by language.
    steps: dict[str, list[Applied]]
    # How many of them are in `files`. The others wait, to be fused into one pass.
    written: dict[str, int] = field(default_factory=dict)
    # By language, or by the name of a stream of trees or spans. Empty until the first pass.
    files: dict[str, Path] = field(default_factory=dict)
    # For each language that was parsed, how many steps came before that.
    parsed_after: dict[str, int] = field(default_factory=dict)

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.steps)

    def waiting(self, language: str) -> list[Applied]:
        return self.steps[language][self.written.get(language, 0) :]

    def fork(self, name: str) -> "Split":
        steps = {language: [*applied] for language, applied in self.steps.items()}
        return Split(
            name, self.history, steps, {**self.written}, {**self.files}, {**self.parsed_after}
        )


def trees_of(language: str) -> str:
    return f"{language}_trees"


def spans_of(language: str) -> str:
    return f"{language}_spans"
