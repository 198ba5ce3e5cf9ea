"""The Moses tokenizer."""

from dataclasses import dataclass

from preproc.native import classes
from preproc.text.entities import ESCAPES
from preproc.text.moses import COMPOSE, dialects
from preproc.text.moses.compose import after_composing
from preproc.text.moses.options import TokenizerOptions
from preproc.text.transform import KernelSpec, Transform, unnumbered


@dataclass(frozen=True)
class TokenizerSpec(KernelSpec):
    name = "tokenize"

    options: TokenizerOptions
    compose: bool = COMPOSE

    def load(self) -> Transform:
        tokenize = super().load()
        if self.options.protected or self.options.terms:
            from preproc.text.moses.protection import Protection

            tokenize = Protection(self.options, tokenize)
        return after_composing(tokenize) if self.compose else tokenize

    def kernel(self) -> Transform:
        from preproc.text.moses._rules import TokenRules
        from preproc.text.moses._tokenizer import CachedTokenizer

        options, dialect, language = self.options, self.options.dialect, self.options.language
        rules = TokenRules(
            classes.class_table(dialect, language),
            classes.parse_prefixes(options.prefix_lines(), perl=dialect == "perl"),
            dialects.splits(dialect, language),
            ESCAPES if options.escape else {},
            dialects.inner_mark(dialect, language),
            options.split_hyphens,
            perl=dialect == "perl",
        )
        return unnumbered(CachedTokenizer(rules))

    def reference(self) -> Transform:
        from preproc.text.moses.reference import reference_tokenizer

        return reference_tokenizer(self.options)
