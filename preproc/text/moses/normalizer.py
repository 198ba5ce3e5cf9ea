"""Moses' punctuation normalizer."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from preproc.native import classes
from preproc.text.lines import each_line
from preproc.text.moses import COMPOSE
from preproc.text.moses.compose import after_composing
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect
from preproc.text.moses.non_printing import NonPrintingSpec
from preproc.text.moses.normalizer_rules import rules_for
from preproc.text.transform import KernelSpec, Transform

# A linear-time replacement for the sacremoses rule that tries every dot of a run in turn.
LINEAR = {r'(\.+)"(\s*[^<])': (r'(\.++)(?:(")(\s*[^<]))?', r"\2\1\3")}


@dataclass(frozen=True)
class NormalizerSpec(KernelSpec):
    name = "normalize"

    language: str
    # Moving commas across quotes, and replacing the no-break space in numbers. Both can change what
    # a line says, so None turns them on only in sacremoses' dialect.
    quote_commas: bool | None = None
    numbers: bool | None = None
    # Whether CJK punctuation becomes ASCII.
    unicode_punctuation: bool = False
    remove_controls: bool = False
    compose: bool = COMPOSE
    dialect: StepDialect = DEFAULT_DIALECT

    def load(self) -> Transform:
        normalize = super().load()
        return after_composing(normalize) if self.compose else normalize

    def kernel(self) -> Transform:
        from preproc.text.moses._normalizer import Normalizer, strip_lines

        named, digits = map(classes.character_set, ("normalized", "digit"))
        rewrite = Normalizer(self._rewriter(), named, digits, self.unicode_punctuation)
        return self._finishing(rewrite, strip_lines)

    def reference(self) -> Transform:
        # The German, Spanish and French rules look at the line end, so each line gets one.
        if self.dialect == "unicode":
            apply = self._rewriter()
            rewrite = each_line(lambda line: apply(line + "\n").removesuffix("\n"))
            return self._finishing(rewrite, each_line(str.strip))
        from sacremoses import MosesPunctNormalizer

        choices = self._is_on(self.quote_commas), self._is_on(self.numbers)
        library = MosesPunctNormalizer(
            self.language, True, *choices, self.unicode_punctuation, self.remove_controls
        )
        library.substitutions = [LINEAR.get(rule[0], rule) for rule in library.substitutions]
        return each_line(lambda line: library.normalize(line + "\n"))

    def _is_on(self, choice: bool | None) -> bool:
        return self.dialect == "sacremoses" if choice is None else choice

    def _rewriter(self) -> Callable[[str], str]:
        """A function that applies the rules. It skips those whose literal the text lacks."""
        rules = rules_for(
            self.language,
            self.dialect,
            wide=self.unicode_punctuation,
            quote_commas=self._is_on(self.quote_commas),
            numbers=self._is_on(self.numbers),
        )
        linear = [
            (literal, *LINEAR.get(pattern, (pattern, result))) for pattern, result, literal in rules
        ]

        def apply(text: str) -> str:
            for literal, pattern, result in linear:
                if literal in text:
                    text = re.sub(pattern, result, text)
            return text

        return apply

    def _finishing(
        self, rewrite: Callable[[bytes], bytes], strip: Callable[[bytes], bytes]
    ) -> Transform:
        """The whole normalizer: rewrite, perhaps remove control characters, and strip each line."""
        if not self.remove_controls:
            return lambda text, first_line: strip(rewrite(text))
        remove = NonPrintingSpec(self.dialect, spaces=False).load()
        return lambda text, first_line: strip(remove(rewrite(text), first_line))
