"""Moses' punctuation normalizer."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from preproc.native import classes
from preproc.native.choice import uses_kernels
from preproc.text.lines import each_line
from preproc.text.moses import COMPOSE
from preproc.text.moses.compose import compose_accents
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect
from preproc.text.moses.non_printing import NonPrintingSpec
from preproc.text.moses.normalizer_rules import (
    Rule,
    number_rules,
    punctuation_rules,
    quote_comma_rules,
)
from preproc.text.transform import Transform, TransformSpec, unnumbered

# A linear-time replacement for the sacremoses rule that tries every dot of a run in turn.
LINEAR = {r'(\.+)"(\s*[^<])': (r'(\.++)(?:(")(\s*[^<]))?', r"\2\1\3")}


@dataclass(frozen=True)
class NormalizerSpec(TransformSpec):
    name = "normalize"

    language: str
    # These two can change what a line says, so None turns them on only in sacremoses' dialect.
    quote_commas: bool | None = None
    numbers: bool | None = None
    unicode_punctuation: bool = False
    remove_controls: bool = False
    compose: bool = COMPOSE
    dialect: StepDialect = DEFAULT_DIALECT

    def load(self) -> Transform:
        if self.dialect == "sacremoses" and not uses_kernels():
            normalize = self._library()
        else:
            normalize = self._from_rules()
        return unnumbered(lambda text: normalize(compose_accents(text) if self.compose else text))

    def _is_on(self, choice: bool | None) -> bool:
        return self.dialect == "sacremoses" if choice is None else choice

    def _library(self) -> Callable[[bytes], bytes]:
        from sacremoses import MosesPunctNormalizer

        choices = self._is_on(self.quote_commas), self._is_on(self.numbers)
        library = MosesPunctNormalizer(
            self.language, True, *choices, self.unicode_punctuation, self.remove_controls
        )
        library.substitutions = [LINEAR.get(rule[0], rule) for rule in library.substitutions]
        # The German, Spanish and French rules look at the line end.
        return each_line(lambda line: library.normalize(line + "\n"))

    def _from_rules(self) -> Callable[[bytes], bytes]:
        rules = punctuation_rules(self.language, self.dialect, self.unicode_punctuation)
        rules += quote_comma_rules(self.language) if self._is_on(self.quote_commas) else []
        rules += number_rules(self.language) if self._is_on(self.numbers) else []
        apply = _applying(rules)
        rewrite: Callable[[bytes], bytes]
        strip: Callable[[bytes], bytes]
        if uses_kernels():
            from preproc.text.moses._normalizer import Normalizer, strip_lines

            named, digits = map(classes.character_set, ("normalized", "digit"))
            rewrite, strip = Normalizer(apply, named, digits, self.unicode_punctuation), strip_lines
        else:
            rewrite = each_line(lambda line: apply(line + "\n").removesuffix("\n"))
            strip = each_line(str.strip)
        if not self.remove_controls:
            return lambda text: strip(rewrite(text))
        remove = NonPrintingSpec(self.dialect, spaces=False).load()
        return lambda text: strip(remove(rewrite(text), 0))


def _applying(rules: Iterable[Rule]) -> Callable[[str], str]:
    """A function that applies the rules. It skips those whose literal the text lacks."""
    tried = [
        (literal, *LINEAR.get(pattern, (pattern, result))) for pattern, result, literal in rules
    ]

    def apply(text: str) -> str:
        for literal, pattern, result in tried:
            if literal in text:
                text = re.sub(pattern, result, text)
        return text

    return apply
