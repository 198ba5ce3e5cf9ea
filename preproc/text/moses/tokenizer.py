"""The Moses tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass

from preproc.native import classes
from preproc.native.choice import uses_kernels
from preproc.text.entities import ESCAPES
from preproc.text.moses import COMPOSE, dialects
from preproc.text.moses.compose import compose_accents
from preproc.text.moses.options import TokenizerOptions
from preproc.text.transform import Transform, TransformSpec, unnumbered


@dataclass(frozen=True)
class TokenizerSpec(TransformSpec):
    name = "tokenize"

    options: TokenizerOptions
    compose: bool = COMPOSE

    def load(self) -> Transform:
        if uses_kernels():
            tokenize = _kernel(self.options)
        else:
            from preproc.text.moses.reference import reference_tokenizer

            tokenize = reference_tokenizer(self.options)
        if self.options.protected or self.options.terms:
            from preproc.text.moses.protection import Protection

            tokenize = Protection(self.options, tokenize)
        return unnumbered(lambda text: tokenize(compose_accents(text) if self.compose else text))


def _kernel(options: TokenizerOptions) -> Callable[[bytes], bytes]:
    from preproc.text.moses._rules import TokenRules
    from preproc.text.moses._tokenizer import CachedTokenizer

    dialect, language = options.dialect, options.language
    rules = TokenRules(
        classes.class_table(dialect, language),
        classes.parse_prefixes(options.prefix_lines(), perl=dialect == "perl"),
        dialects.splits(dialect, language),
        ESCAPES if options.escape else {},
        dialects.inner_mark(dialect, language),
        options.split_hyphens,
        perl=dialect == "perl",
    )
    return CachedTokenizer(rules)
