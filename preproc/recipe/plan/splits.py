"""The splits of a recipe while it is planned: their steps so far, and the files of their text."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from preproc.corpus.locate import CorpusFiles
from preproc.corpus.settings import is_held_out, kind_of, without_pair
from preproc.errors import PreprocError, nearest
from preproc.recipe.plan.provenance import CorpusLines, Provenance
from preproc.steps.bound import BoundStep
from preproc.steps.interfaces.annotator import Annotator
from preproc.steps.interfaces.step import Step


class Stream(NamedTuple):
    """An annotator's lines, such as parse trees, beside one language's text."""

    step: Annotator
    language: str
    # How many line-wise steps the text had been through when it was annotated.
    steps_before: int


@dataclass
class Split:
    # Such as `train` or `valid2`, or `train.en-de` in a multilingual recipe.
    name: str
    provenance: Provenance
    # Every line-wise step so far, by language.
    steps: dict[str, list[BoundStep]]
    # The extra columns that travel beside the text.
    columns: tuple[str, ...] = ()
    # By language, how many of the steps are in `files`. The others wait to be fused into one pass.
    written: dict[str, int] = field(default_factory=dict)
    # The latest file of each language, column and stream. Empty until the first pass is planned.
    files: dict[str, Path] = field(default_factory=dict)
    # The annotations, by names such as `de_trees`.
    streams: dict[str, Stream] = field(default_factory=dict)
    # The column of the last step that scored the split.
    scores: str | None = None
    # Whether the lines were held out of another split.
    is_fork: bool = False

    @property
    def base(self) -> str:
        """The name without its language pair."""
        return without_pair(self.name)

    @property
    def kind(self) -> str:
        """`train`, `valid`, `test` or `mono`."""
        return kind_of(self.name)

    @property
    def is_held_out(self) -> bool:
        return is_held_out(self.name)

    @property
    def has_pair(self) -> bool:
        """Whether the name has a language pair, so that other pairs may read the same corpora."""
        return self.name != self.base

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.steps)

    @property
    def binarized(self) -> list[str]:
        """The languages, and then the names of the streams that a model can predict."""
        streams = [name for name, stream in self.streams.items() if stream.step.binarized]
        return [
            *self.languages,
            *sorted(streams, key=lambda name: self.languages.index(self.streams[name].language)),
        ]

    @property
    def corpora_read(self) -> list[CorpusFiles]:
        """The corpora that the recipe lists for this split. A fork has none."""
        return [] if self.is_fork else [corpus.source for corpus in self.provenance.corpora]

    def steps_of(self, corpus: CorpusLines, language: str) -> list[BoundStep]:
        """One side's steps, without those that this corpus does not get."""
        return [bound for bound in self.steps[language] if corpus.gets(bound, language)]

    def text_keys(self, language: str) -> list[Hashable]:
        """A key for each corpus's text so far. Equal keys mean equal text, filters aside."""
        return [
            (
                self.base,
                self.is_fork,
                corpus.text_key(language),
                *((bound.label, bound.escaped) for bound in self.steps_of(corpus, language)),
            )
            for corpus in self.provenance.corpora
            if language in self.languages
        ]

    def check_columns(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.columns:
                raise PreprocError(
                    f"{self.name} has no column {name!r}; name it in its corpus's `extra_columns`"
                )

    def fork(self, name: str) -> "Split":
        """A copy under a new name, for the lines that are held out."""
        return replace(
            self,
            name=name,
            steps={language: [*steps] for language, steps in self.steps.items()},
            written={**self.written},
            files={**self.files},
            streams={**self.streams},
            is_fork=True,
        )


# Each split that a step applies to, with those of its languages that the step takes.
Sides = list[tuple[Split, list[str]]]


class Splits(dict[str, Split]):
    """All splits, by name."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = languages
        # A fine-tuned model's steps, by language. They serve a language that no split has.
        self.inherited_steps: dict[str, list[BoundStep]] = {}

    def select(self, names: Sequence[str]) -> list[Split]:
        """The named splits. `valid` also stands for valid1, valid2 and so on, in every pair."""
        aliases = {name: {name, split.base, split.kind} for name, split in self.items()}
        for name in names:
            if not any(name in known for known in aliases.values()):
                choices = dict.fromkeys([*(split.base for split in self.values()), *self])
                raise PreprocError(
                    f"there is no split {name!r} at this point; {nearest(name, choices)}"
                )
        return [split for name, split in self.items() if aliases[name] & {*names}]

    def sides_of(self, step: Step, default_splits: Sequence[str] = ()) -> Sides:
        """Where a step applies, by its `splits`, `languages` and `corpora`.

        Without `splits`, it gets the `default_splits`, or else all. Getting no text is an error.
        """
        languages = [name for name in self._languages if name in (step.languages or [name])]
        splits = self.select(step.splits or default_splits or [*self])
        corpora = [corpus for split in splits for corpus in split.provenance.corpora]
        for name in step.corpora or ():
            if not any(corpus.is_among([name]) for corpus in corpora):
                advice = nearest(name, dict.fromkeys(corpus.short_name for corpus in corpora))
                raise PreprocError(f"its splits have no corpus {name!r}; {advice}")
        sides = [
            (split, taken)
            for split in splits
            if (taken := [language for language in split.languages if language in languages])
            and any(split.provenance.scope(step.corpora).chosen)
        ]
        if not sides:
            raise PreprocError(f"its splits have no text in {' or '.join(languages)}")
        return sides

    def corpora(self, kind: str | None = None) -> list[CorpusLines]:
        """The corpora of the splits of one kind, such as `valid`, or else of all splits."""
        splits = (split for split in self.values() if kind in (None, split.kind))
        return [corpus for split in splits for corpus in split.provenance.corpora]

    def training_steps(self, language: str) -> list[BoundStep]:
        return self._steps_in(["train"], language)

    def steps_for_new_text(self) -> dict[str, list[BoundStep]]:
        """The steps that a model stores: those of the test set, else of valid, else of train."""
        # New text is from none of the corpora that a step is limited to.
        return {
            language: [
                bound
                for bound in self._steps_in(["test", "valid", "train"], language)
                if not bound.step.corpora
            ]
            for language in self._languages
        }

    def _steps_in(self, kinds: Sequence[str], language: str) -> list[BoundStep]:
        """The steps of the first split that has the language, trying the kinds in order."""
        by_name = sorted(self.values(), key=lambda split: split.base)
        splits = (split for kind in kinds for split in by_name if split.kind == kind)
        sides = (split.steps[language] for split in splits if language in split.steps)
        return next(sides, self.inherited_steps.get(language, []))
