"""What a step is given, and the files that it can ask for.

A step knows each of its files by a role, such as "codes" or "model". The planner names the file.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from preproc.engine.options import RunOptions
from preproc.files.reading.reader import read_bytes
from preproc.steps.protected import Protected
from preproc.text.transform import Tally, Transform
from preproc.text.vocabulary.counts import WordCounts


class SubwordDropout(NamedTuple):
    """How a subword step is to sample, in one epoch of training."""

    # The value of the step's `sampling_key`, such as the share of merges that are skipped.
    rate: float
    seed: int
    epoch: int
    # The subwords that have ids. Any other becomes <unk>.
    vocabulary: tuple[bytes, ...]


@dataclass(frozen=True, kw_only=True)
class StepContext:
    """What a step knows of the recipe or model around it. Each method of a step gets one."""

    # The step's name in messages.
    label: str = ""
    # The languages that the step works on, as the recipe names them. A transform has one.
    languages: tuple[str, ...] = ()
    # The text that the step must not change, from the recipe's [protect].
    protected: Protected
    # The folder that the recipe's relative paths start from.
    recipe_folder: Path = Path()
    # Whether the step comes from a model or a work folder, and so must look for its code.
    is_stored: bool = False
    # Where the resources lie, and each one's name and content by its role.
    resource_folder: Path = Path()
    file_names: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    # What `--device` says. A run may be resumed on another device, so the repr leaves it out.
    device: str | None = field(default=None, repr=False)
    # The code of the language whose rules apply, such as "de". Empty unless `has_language_rules`.
    rules: str = ""
    # Whether the text has Moses' entities, such as &amp;.
    escaped: bool = False
    # Whether steps may compose accents (NFC). `translate --no-compose` turns that off.
    compose: bool = True
    # Set while a subword step is to sample.
    dropout: SubwordDropout | None = None
    # Whether a filter step gets a score column. Monolingual text may have none.
    has_scores: bool = False
    # A transform may count the lines that it changes here, for the report.
    tally: Tally = field(default_factory=Tally, repr=False, compare=False)

    def with_files(self, names: dict[str, str], read: Callable[[str], bytes]) -> "StepContext":
        """A copy with these files, whose `names` are by role."""
        return replace(self, file_names=names, files={role: read(names[role]) for role in names})

    def path(self, role: str) -> Path:
        return self.resource_folder / self.file_names[role]

    def shield(
        self,
        transform: Transform,
        *,
        respell: Callable[[str, str], str] | None = None,
        user_code: bool = False,
    ) -> Transform:
        """The transform, made to leave protected text as it is. It sees a letter for each match.

        `respell(match, after)` may rewrite a match for the output, in which `after` will follow it.
        """
        if not self.protected:
            return transform
        from preproc.text.protection.shield import Shield, UserCodeShield

        arguments = transform, self.protected.patterns, self.protected.glossaries, self.escaped
        return UserCodeShield(self.label, *arguments) if user_code else Shield(*arguments, respell)


class LearningInput(NamedTuple):
    """The argument of `Resource.make`."""

    # The text of `Resource.learn_from`, after all earlier steps.
    paths: Sequence[Path]
    options: RunOptions
    word_counts: Callable[[], WordCounts]
    # The content of `Resource.needs`, by role.
    files: dict[str, bytes]


@dataclass(frozen=True)
class Resource:
    """A file that a step learns or copies, and that a model stores.

    It lies in preprocessing/, as STEP.ROLE, or as STEP.LANGUAGE.ROLE if it is one language's.
    """

    role: str
    # Returns the file's content.
    make: Callable[[LearningInput], bytes]
    # The splits whose text `make` gets.
    learn_from: Sequence[str] = ()
    # Whether the step's languages share one file.
    joint: bool = False
    # Whether `make` calls `word_counts`. The words are then counted as their text is written.
    counts_words: bool = False
    # The roles of earlier resources that `make` reads. The file's name then has the language.
    needs: Sequence[str] = ()
    # The user's files that `make` reads.
    sources: Sequence[Path] = ()
    # What the content depends on besides files. None stands for all the step's settings.
    cache_key: object = None
    # For a copy of a user's file: its content, or the file itself. The stored copy must equal it.
    original: bytes | Path | None = None

    @classmethod
    def copied(cls, role: str, source: Path, content: bytes, *, joint: bool = False) -> "Resource":
        """A copy of `source`, whose `content` the caller has read and checked before any work."""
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
        """A copy of a file that may be large, and so is read only when it has changed."""
        return cls(
            role,
            lambda _: read_bytes(path),
            joint=True,
            sources=[path],
            cache_key=role,
            original=path,
        )
