"""The steps that tidy raw text: punctuation, non-printing characters, regular expressions."""

import re
from dataclasses import dataclass
from functools import partial

from preproc.errors import PreprocError
from preproc.stages.step import Step, Transform, anywhere
from preproc.text.compose import compose_accents
from preproc.text.lines import each_line
from preproc.text.moses.normalizer import load_non_printing, load_normalizer
from preproc.text.moses.protection import check_patterns


@dataclass(frozen=True)
class Normalize(Step):
    name = "normalize"

    language: str
    quote_commas: bool = True
    numbers: bool = True
    unicode_punctuation: bool = False
    remove_controls: bool = False
    compose: bool = True

    def load(self, native: bool) -> Transform:
        normalize = load_normalizer(
            self.language,
            self.quote_commas,
            self.numbers,
            self.unicode_punctuation,
            self.remove_controls,
            native,
        )
        return anywhere(lambda text: normalize(compose_accents(text) if self.compose else text))


@dataclass(frozen=True)
class RemoveNonPrinting(Step):
    """Each character of Unicode's category C becomes a space, as in Moses' script."""

    name = "remove-non-printing"

    def load(self, native: bool) -> Transform:
        return anywhere(load_non_printing(native))


@dataclass(frozen=True)
class Replace(Step):
    """`re.sub` on each line, without its line end."""

    name = "replace"

    pattern: str
    replacement: str

    def __post_init__(self) -> None:
        check_patterns((self.pattern,), self.name)
        try:
            # The template is parsed even where nothing matches.
            re.sub(self.pattern, self.replacement, "")
        except (re.error, IndexError) as error:
            raise PreprocError(f"replace: bad replacement {self.replacement!r}: {error}") from None
        if re.search(r"\n|(?<!\\)(?:\\\\)*\\(?:n|012)", self.replacement):
            raise PreprocError(f"replace: the replacement {self.replacement!r} would split lines")

    def load(self, native: bool) -> Transform:
        substitute = re.compile(self.pattern).sub
        return anywhere(each_line(partial(substitute, self.replacement)))
