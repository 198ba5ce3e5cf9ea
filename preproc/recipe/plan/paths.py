"""The names of the files that a recipe's tasks write in the work folder."""

from itertools import count
from pathlib import Path

from preproc.corpus.settings import is_held_out
from preproc.errors import PreprocError
from preproc.files.compression import ZSTD
from preproc.recipe.schema import Recipe
from preproc.workdir import DATA_BIN, FINAL, TEXT, layout_of

# The subfolder of text/ for files that only other tasks need.
PARTS = "parts"
# Labels that no step can have: for text that no step has changed, and for the raw held-out sets.
READ, RAW = "read", "raw"


class WorkPaths:
    def __init__(self, recipe: Recipe) -> None:
        self.workdir = recipe.workdir
        self.layout = layout_of(
            recipe.workdir, recipe.source, recipe.predicted, binarized=recipe.output.binarizes
        )
        self.final = recipe.workdir / FINAL
        # The folders whose new files wait in a hidden subfolder until the run ends.
        self.published = {recipe.workdir / DATA_BIN, self.final}
        # A folder for the files that a task needs only while it runs.
        self.scratch = self.part(".unpacking")
        self._compresses = recipe.output.intermediate == "compress"
        self._named_steps = {step.name for step in recipe.steps}
        # The labels in use, in lower case, as a file system may ignore case.
        self._taken = {READ, RAW}
        names = [
            inherited.label if inherited else step.name for _, step, inherited in recipe.entries
        ]
        for name in filter(None, names):
            if name.lower() in self._taken:
                raise PreprocError(f"the step name {name!r} is taken; choose another")
            self._taken.add(name.lower())
        # Each step's name in files and messages. A fine-tuned model's steps keep theirs.
        self.labels = [
            name or self.new_label(step.kind)
            for name, step in zip(names, recipe.steps, strict=True)
        ]

    def new_label(self, kind: str) -> str:
        """A label for a step without a name: `replace`, then `replace2`, and so on."""
        labels = (f"{kind}{number}" if number > 1 else kind for number in count(1))
        label = next(label for label in labels if label not in self._taken)
        self._taken.add(label)
        return label

    def text(self, *pieces: str, suffix: str = "") -> Path:
        """A file in text/: `text("train", "bpe", "de")` is text/train.bpe.de."""
        return self.workdir / TEXT / (".".join(pieces) + suffix)

    def part(self, *pieces: str, suffix: str = "") -> Path:
        """A file in text/parts/, whose name is made as in `text`."""
        return self.workdir / TEXT / PARTS / (".".join(pieces) + suffix)

    def stream_counts(self, name: str) -> Path:
        """The file with a binarized stream's token counts on the training split."""
        return self.text("vocabulary", name)

    def dictionary(self, name: str) -> Path:
        return Path(self.layout.dictionary(name))

    def corpus_parts(self, joined: Path, corpora: int) -> list[Path]:
        """A file for each corpus's lines of the text `joined`. One corpus needs no other file."""
        parts = [self.part(str(number), joined.name) for number in range(1, corpora + 1)]
        return parts if corpora > 1 else [joined]

    def compression(self, split: str, label: str = READ) -> str:
        """The suffix of a split's text after a step: `.zst` if the recipe compresses it."""
        stays_plain = is_held_out(split) or label in self._named_steps
        return ZSTD.suffixes[0] if self._compresses and not stays_plain else ""
