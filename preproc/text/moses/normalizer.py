"""Moses' punctuation normalizer and its removal of non-printing characters, from either engine."""

import re
from collections.abc import Callable, Iterable, Sequence

from preproc.text.lines import each_line
from preproc.text.moses import classes

# The library's rule tries every dot of a run in turn. This one skips a run that has no quote.
LINEAR = {r'(\.+)"(\s*[^<])': (r'(\.++)(?:(")(\s*[^<]))?', r"\2\1\3")}


def load_normalizer(
    language: str,
    quote_commas: bool,
    numbers: bool,
    unicode_punctuation: bool,
    remove_controls: bool,
    native: bool,
) -> Callable[[bytes], bytes]:
    if not native:
        from sacremoses import MosesPunctNormalizer

        library = MosesPunctNormalizer(
            language, True, quote_commas, numbers, unicode_punctuation, remove_controls
        )
        library.substitutions = [LINEAR.get(rule[0], rule) for rule in library.substitutions]
        # The German, Spanish and French rules look at the line end.
        return each_line(lambda line: library.normalize(line + "\n"))
    from preproc.text.moses._normalizer import NonPrinting, Normalizer, strip_lines

    rewrite = Normalizer(
        _applying(_rules(language, quote_commas, numbers, unicode_punctuation)),
        classes.character_set("normalized"),
        classes.character_set("digit"),
        unicode_punctuation,
    )
    if not remove_controls:
        return lambda text: strip_lines(rewrite(text))
    remove = NonPrinting(classes.character_set("non-printing"), spaces=False)
    return lambda text: strip_lines(remove(rewrite(text)))


def load_non_printing(native: bool) -> Callable[[bytes], bytes]:
    if not native:
        import regex

        return each_line(lambda line: regex.sub(r"\p{C}", " ", line))
    from preproc.text.moses._normalizer import NonPrinting

    return NonPrinting(classes.character_set("non-printing"), spaces=True)


def _rules(
    language: str, quote_commas: bool, numbers: bool, unicode_punctuation: bool
) -> list[Sequence[str]]:
    groups = {
        "REPLACE_UNICODE_PUNCTUATION": unicode_punctuation,
        "EXTRA_WHITESPACE": True,
        "NORMALIZE_UNICODE_IF_NOT_PENN": True,
        "NORMALIZE_UNICODE": True,
        "FRENCH_QUOTES": True,
        "HANDLE_PSEUDO_SPACES": True,
        "EN_QUOTATION_FOLLOWED_BY_COMMA": quote_commas and language == "en",
        "DE_ES_FR_QUOTATION_FOLLOWED_BY_COMMA": quote_commas and language in ("de", "es", "fr"),
        "DE_ES_CZ_CS_FR" if language in ("de", "es", "cs", "cz", "fr") else "OTHER": numbers,
    }
    known = classes.rules("normalizer")
    return [rule for group, wanted in groups.items() if wanted for rule in known[group]]


def _applying(rules: Iterable[Sequence[str]]) -> Callable[[str], str]:
    """A rule is only tried, and compiled, on text that holds its literal part."""
    tried = [(sign, *LINEAR.get(pattern, (pattern, result))) for pattern, result, sign in rules]

    def apply(text: str) -> str:
        for sign, pattern, result in tried:
            if sign in text:
                text = re.sub(pattern, result, text)
        return text

    return apply
