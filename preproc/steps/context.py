"""What a step is given, and the files that it can ask for.

A step knows each of its files by a role, such as "codes" or "model". The planner names the file.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from preproc.engine.options import RunOptions
from preproc.files.reader import read_bytes
from preproc.steps.protected import Protected
from preproc.text.transform import Tally, Transform, TransformSpec
from preproc.text.vocabulary.counts import WordCounts


class SubwordDropout(NamedTuple):
    # The share of merges that are skipped, or the alpha of a unigram model.
    rate: float
    seed: int
    epoch: int
    # The subwords that have ids.
    vocabulary: tuple[bytes, ...]


@dataclass(frozen=True, kw_only=True)
class StepContext:
    # The step's name in messages.
    label: str = ""
    # The sides that it works on, as the recipe names them. A transform has one.
    languages: tuple[str, ...] = ()
    protected: Protected
    # Where the recipe's paths start.
    recipe_folder: Path = Path()
    # Whether the step comes from a model or a work folder, and so must look for its code.
    is_stored: bool = False
    # Where the resources lie, and each one's name and content by its role.
    resource_folder: Path = Path()
    file_names: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    # Whether plug-ins and commands may run.
    trusted: bool = False
    # What `--device` says. A run may be resumed on another device, so the repr leaves it out.
    device: str | None = field(default=None, repr=False)
    # The code of the language whose rules apply.
    rules: str = ""
    # Whether the text has Moses' entities.
    escaped: bool = False
    # False after `translate --no-compose`.
    compose: bool = True
    dropout: SubwordDropout | None = None
    # Whether a filter step gets a score column. Monolingual text may have none.
    has_scores: bool = False
    # Whether the subword step is still to come, so that `@@` or `▁` in the text marks nothing.
    has_whole_words: bool = False
    # What cuts an annotated word into the subwords of the final text.
    subwords: tuple[TransformSpec, ...] = ()
    # A transform may count the lines that it changes here, for the report.
    tally: Tally = field(default_factory=Tally, repr=False, compare=False)

    def with_files(self, names: dict[str, str], read: Callable[[str], bytes]) -> "StepContext":
        return replace(self, file_names=names, files={role: read(names[role]) for role in names})

    def path(self, role: str) -> Path:
        return self.resource_folder / self.file_names[role]

    def shield(self, transform: Transform, *, own_code: bool = False) -> Transform:
        """The transform, made to leave protected text as it is."""
        if not self.protected:
            return transform
        from preproc.text.protection.shield import OwnCodeShield, Shield

        arguments = transform, self.protected.patterns, self.protected.glossaries, self.escaped
        return OwnCodeShield(self.label, *arguments) if own_code else Shield(*arguments)


class LearningInput(NamedTuple):
    # The text of `Resource.learn_from`, after all earlier steps.
    paths: Sequence[Path]
    options: RunOptions
    word_counts: Callable[[], WordCounts]
    # The content of `Resource.needs`, by role.
    files: dict[str, bytes]


@dataclass(frozen=True)
class Resource:
    """A file in preprocessing/, named STEP.ROLE, or STEP.LANGUAGE.ROLE if it is one language's."""

    role: str
    make: Callable[[LearningInput], bytes]
    learn_from: Sequence[str] = ()
    # Whether the step's languages share one file.
    joint: bool = False
    # Whether `make` calls `word_counts`. The words are then counted as their text is written.
    counts_words: bool = False
    # The roles of earlier resources that it reads. Its name then always has the language.
    needs: Sequence[str] = ()
    # The user's files that it is made from.
    sources: Sequence[Path] = ()
    # What it depends on besides files. None stands for all the step's settings.
    cache_key: object = None
    # The content or the file that it must equal, if it is a copy.
    original: bytes | Path | None = None

    @classmethod
    def copied(cls, role: str, source: Path, content: bytes, *, joint: bool = False) -> "Resource":
        """The caller reads the content, so that a bad file is found before any work."""
        return cls(
            role,
            lambda _: content,
            joint=joint,
            sources=[source],
            cache_key=content,
            original=content,
        )

    @classmethod
    def copied_file(cls, role: str, path: Path) -> "Resource":
        """For a file that may be large: it is copied only when it has changed."""
        return cls(
            role,
            lambda _: read_bytes(path),
            joint=True,
            sources=[path],
            cache_key=role,
            original=path,
        )
