"""Moses' punctuation normalizer and its removal of non-printing characters, from either engine."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from preproc.native import classes
from preproc.text.lines import each_line
from preproc.text.moses import COMPOSE
from preproc.text.moses.compose import compose_accents
from preproc.text.transform import Transform, TransformSpec, unnumbered

# The library's rule tries every dot of a run in turn. This one skips a run that has no quote.
LINEAR = {r'(\.+)"(\s*[^<])': (r'(\.++)(?:(")(\s*[^<]))?', r"\2\1\3")}


@dataclass(frozen=True)
class NormalizerSpec(TransformSpec):
    name = "normalize"

    language: str
    quote_commas: bool = True
    numbers: bool = True
    unicode_punctuation: bool = False
    remove_controls: bool = False
    compose: bool = COMPOSE

    def load(self, native: bool) -> Transform:
        normalize = self._native() if native else self._reference()
        return unnumbered(lambda text: normalize(compose_accents(text) if self.compose else text))

    def _reference(self) -> Callable[[bytes], bytes]:
        from sacremoses import MosesPunctNormalizer

        choices = self.quote_commas, self.numbers, self.unicode_punctuation, self.remove_controls
        library = MosesPunctNormalizer(self.language, True, *choices)
        library.substitutions = [LINEAR.get(rule[0], rule) for rule in library.substitutions]
        # The German, Spanish and French rules look at the line end.
        return each_line(lambda line: library.normalize(line + "\n"))

    def _native(self) -> Callable[[bytes], bytes]:
        from preproc.text.moses._normalizer import NonPrinting, Normalizer, strip_lines

        named, digits = map(classes.character_set, ("normalized", "digit"))
        rewrite = Normalizer(_applying(_rules(self)), named, digits, self.unicode_punctuation)
        if not self.remove_controls:
            return lambda text: strip_lines(rewrite(text))
        remove = NonPrinting(classes.character_set("non-printing"), spaces=False)
        return lambda text: strip_lines(remove(rewrite(text)))


@dataclass(frozen=True)
class NonPrintingSpec(TransformSpec):
    """Each character of Unicode's category C becomes a space, as in Moses' script."""

    name = "remove-non-printing"

    def load(self, native: bool) -> Transform:
        if not native:
            import regex

            return each_line(lambda line: regex.sub(r"\p{C}", " ", line))
        from preproc.text.moses._normalizer import NonPrinting

        return unnumbered(NonPrinting(classes.character_set("non-printing"), spaces=True))


def _rules(spec: NormalizerSpec) -> list[Sequence[str]]:
    language, quote_commas = spec.language, spec.quote_commas
    groups = {
        "REPLACE_UNICODE_PUNCTUATION": spec.unicode_punctuation,
        "EXTRA_WHITESPACE": True,
        "NORMALIZE_UNICODE_IF_NOT_PENN": True,
        "NORMALIZE_UNICODE": True,
        "FRENCH_QUOTES": True,
        "HANDLE_PSEUDO_SPACES": True,
        "EN_QUOTATION_FOLLOWED_BY_COMMA": quote_commas and language == "en",
        "DE_ES_FR_QUOTATION_FOLLOWED_BY_COMMA": quote_commas and language in ("de", "es", "fr"),
        "DE_ES_CZ_CS_FR" if language in ("de", "es", "cs", "cz", "fr") else "OTHER": spec.numbers,
    }
    known = classes.rules("normalizer")
    return [rule for group, wanted in groups.items() if wanted for rule in known[group]]


def _applying(rules: Iterable[Sequence[str]]) -> Callable[[str], str]:
    """A rule is only tried, and compiled, on text that holds its literal part."""
    tried = [
        (literal, *LINEAR.get(pattern, (pattern, result))) for pattern, result, literal in rules
    ]

    def apply(text: str) -> str:
        for literal, pattern, result in tried:
            if literal in text:
                text = re.sub(pattern, result, text)
        return text

    return apply
