"""What a file's name says of its language, and refusing names that contradict the given ones."""

import re
from collections.abc import Sequence

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.compression import plain_suffix
from preproc.text.languages import are_varieties, is_unmistakable, known_language


def language_in_name(name: str, languages: Sequence[str]) -> str | None:
    """Which of the languages a path names: `de` for `a.de-en.de`, `de/a.txt` or `a.deu_Latn`."""
    codes = [*map(known_language, languages)]
    for word in reversed(re.split("[./]", name.lower())):
        # `exact` has the languages as they are spelled, and `alike` those under any code.
        exact = [language for language in languages if f"_{word}".endswith(f"_{language.lower()}")]
        parts = {*map(known_language, re.split("[-_]", word))} - {None}
        alike = [language for language, code in zip(languages, codes, strict=True) if code in parts]
        if len(exact) == 1 and (word == exact[0].lower() or len({*codes}) == 1):
            return exact[0]
        if len(alike) == 1:
            return alike[0]
    return None


def check_order(names: Sequence[str], languages: Sequence[str]) -> None:
    """Refuse two files whose names say that they are the languages in reverse order."""
    if len({*languages} - {""}) != 2 or [*map(plain_suffix, names)] == [*languages]:
        return
    if [language_in_name(name, languages) for name in names] == [*reversed(languages)]:
        raise PreprocError(
            f"{names[0]} would be read as {languages[0]} and {names[1]} as {languages[1]}, but "
            "their names say the reverse; swap the two, or rename them if the names are wrong"
        )


def check_names(names: Sequence[str], languages: Sequence[str]) -> None:
    """Refuse files that are swapped, or whose suffix is another language's code."""
    if len({*names}) < len(names):  # a table, or text that is copied to both sides
        return
    check_order(names, languages)
    for name, language in zip(names, languages, strict=True):
        suffix = plain_suffix(name)
        # The language itself or its region, as in `a.ca` for fr-CA.
        if suffix == language or suffix.lower() in re.split("[-_]", language.lower()):
            continue
        named = known_language(suffix)
        if not (named and known_language(language)) or are_varieties(named, language):
            continue
        if is_unmistakable(suffix) or suffix in languages:
            raise PreprocError(
                f"{name} would be read as {language}, but its name says {named}; "
                "correct the language, or rename the file if its name is wrong"
            )
        # It may be a country's code, as `ch` and `se` are, or short for something else.
        messages.warn(f"{name} is read as {language}, though its name says {named}")
