"""The `tokenize` step: Moses' tokenizer, undone by its detokenizer."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from preproc.files.reading.reader import parse_file
from preproc.portable.matching.placeholders import finds_placeholders
from preproc.steps.context import Resource, StepContext
from preproc.steps.interfaces.line import FileCheck, LineStep, text_check
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.detokenizer import DetokenizerSpec
from preproc.text.moses.dialects import Dialect
from preproc.text.moses.options import TokenizerOptions, parse_prefix_file
from preproc.text.moses.tokenizer import TokenizerSpec
from preproc.text.transform import Transform


class Tokenize(LineStep, frozen=True, kw_only=True, tag="tokenize"):
    shapes_tokens = has_language_rules = handles_protection = True

    dialect: Dialect = TokenizerOptions.dialect
    aggressive_dash_splits: bool = TokenizerOptions.split_hyphens
    escape: bool = TokenizerOptions.escape
    compose: bool = TokenizerSpec.compose
    prefixes: Path | None = None

    @property
    def escapes(self) -> bool:  # type: ignore[override]
        return self.escape

    def resources(self, context: StepContext) -> Sequence[Resource]:
        if not self.prefixes:
            return []
        content = join_lines(parse_file(self.prefixes, parse_prefix_file))
        return [Resource.copied("prefixes", self.prefixes, content)]

    def file_checks(self) -> dict[str, FileCheck]:
        return {"prefixes": text_check(parse_prefix_file)} if self.prefixes else {}

    def for_new_language(self) -> "Tokenize":
        """A new language has no old tokens to match, so avoid sacremoses, which cuts some words."""
        dialect = "unicode" if self.dialect == "sacremoses" else self.dialect
        return msgspec.structs.replace(self, dialect=dialect, prefixes=None)

    def transform(self, context: StepContext) -> Transform:
        options = TokenizerOptions(
            context.rules,
            dialect=self.dialect,
            split_hyphens=self.aggressive_dash_splits,
            escape=self.escape,
            protected=context.protected.patterns,
            prefixes=tuple(split_lines(context.files["prefixes"])) if self.prefixes else None,
            terms=context.protected.glossaries,
        )
        return TokenizerSpec(options, self.compose and context.compose).load()

    def inverse(self, context: StepContext) -> Transform:
        # Other patterns are left out, since stored models were detokenized without them.
        protected = (*filter(finds_placeholders, context.protected.patterns),)
        return DetokenizerSpec(context.rules, self.escape, self.dialect, protected).load()
