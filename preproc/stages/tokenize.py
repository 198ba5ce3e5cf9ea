"""The tokenizer as a step."""

from dataclasses import dataclass

from preproc.files.paths import StrPath
from preproc.files.reader import read_lines
from preproc.stages.step import Step, Transform, anywhere
from preproc.text.compose import compose_accents
from preproc.text.moses.tokenizer import TokenizerOptions, load_tokenizer


@dataclass(frozen=True)
class Tokenize(Step):
    name = "tokenize"

    options: TokenizerOptions
    compose: bool = True

    def load(self, native: bool) -> Transform:
        tokenize = load_tokenizer(self.options, native)
        return anywhere(lambda text: tokenize(compose_accents(text) if self.compose else text))


def read_patterns(source: StrPath) -> tuple[str, ...]:
    """Protected patterns: `:basic:`, `:web:`, or a file with one a line."""
    from preproc.text.moses.protection import BUILT_IN, check_patterns

    if source in BUILT_IN:
        return tuple(BUILT_IN[str(source)])
    lines = tuple(line.strip() for line in read_lines(source))
    for number, line in enumerate(lines, 1):
        check_patterns((line,), f"{source}, line {number}")
    return tuple(filter(None, lines))


def read_prefixes(path: StrPath) -> tuple[str, ...]:
    lines = (line.strip() for line in read_lines(path))
    return tuple(line for line in lines if line and not line.startswith("#"))
