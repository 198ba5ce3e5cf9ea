"""What JSONL and Parquet share: records whose fields may nest, as in Hugging Face's layout."""

from collections.abc import Sequence

from preproc.corpus.formats.reading.names import (
    ROW_LABELS,
    LanguageChoice,
    Places,
    by_roles,
    folded,
)
from preproc.errors import PreprocError

TRANSLATION = "translation"
# Hugging Face's name for the column of a corpus in one language.
TEXT = "text"
NAMES_SHOWN = 8

# The keys that lead to a field.
FieldPath = tuple[str, ...]


def ids_field(language: str) -> str:
    """The name of the field that holds a language's token ids."""
    return f"{language}_ids"


class FieldChoice(LanguageChoice):
    """Chooses the fields that hold each language's text and the extra columns."""

    def fields(self, paths: Sequence[FieldPath]) -> list[FieldPath | None]:
        """The path of each language and extra column among a record's, or None if it is missing."""
        request = self._request
        # Beside `translation`, a field called `id` is no Indonesian.
        among = [path for path in paths if path[0] == TRANSLATION and len(path) > 1] or paths
        names = tuple(path[-1] if path[0] == TRANSLATION else ".".join(path) for path in among)
        places = self.places(names)
        self._check_choice(names, places, is_flat=among is paths)
        if not request.columns and all(at is None for at in places):
            places = by_roles(self._file, names, request, self._findings) or places
        fields = [
            (language in request.columns and self._named(request.columns[language], paths))
            or (None if at is None else among[at])
            for language, at in zip(request.languages, places, strict=True)
        ]
        if None not in fields and len({*fields}) < len(fields):
            raise PreprocError(f"{self._file}: each language needs a column of its own")
        extra = {name: self._named(column, paths) for name, column in request.extra_columns.items()}
        self._findings.extra_found += [
            name for name in extra if extra[name] and name not in self._findings.extra_found
        ]
        return [*fields, *extra.values()]

    def _check_choice(self, names: Sequence[str], places: Places, *, is_flat: bool) -> None:
        """Refuse two fields for one language, or a leading `id` that may not be Indonesian."""
        request = self._request
        has_spare = is_flat and len(names) > len(places) + len(request.extra_columns)
        for language, at in zip(request.languages, places, strict=True):
            if at is None or language in request.columns:
                continue
            alike = [name for name in names if self.means(name, language)]
            if len(alike) > 1 or (has_spare and at == 0 and folded(names[0]) in ROW_LABELS):
                raise PreprocError(
                    f"{self._file} has {', '.join(names[:NAMES_SHOWN])}, and it is unclear whether "
                    f"{alike[0]!r} is the text in {language}; name that field, as in "
                    f"{request.hint('columns', {language: alike[-1] if alike[1:] else names[-1]})}"
                )

    def _named(self, column: int | str, paths: Sequence[FieldPath]) -> FieldPath | None:
        """The path that the user gave by its number from 1, or by its dotted name."""
        if isinstance(column, int):
            return paths[column - 1] if column <= len(paths) else None
        return next((path for path in paths if folded(".".join(path)) == folded(column)), None)
