"""Finding a table's header and columns. Whatever would be a guess is put to the user."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, NoReturn

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading.names import (
    ROW_LABELS,
    LanguageChoice,
    Places,
    folded,
    is_called,
    mentions,
    role_places,
    tag_of,
)
from preproc.errors import PreprocError
from preproc.text.cleaning.rejections import shortened

# A header is among the first rows that are not empty.
HEADER_ROWS = 10
NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?")
CELLS_SHOWN = 8


class Row(NamedTuple):
    number: int  # from 1
    cells: Sequence[str]

    def __str__(self) -> str:
        return " | ".join(f'"{shortened(cell, 30)}"' for cell in self.cells[:CELLS_SHOWN])

    @property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if cell.strip()]


class TableLayout(NamedTuple):
    # The header's number, or 0. The rows above it are titles.
    header: int
    width: int
    # From 0: the languages, then the further columns.
    places: tuple[int, ...]


def names_a_language(row: Row, request: ReadRequest) -> bool:
    named = {folded(each) for each in request.columns.values() if isinstance(each, str)}
    wanted = {tag.partition("-")[0] for tag in map(tag_of, request.languages) if tag}
    return any(
        folded(cell) in {*named, *map(folded, request.languages)}
        or (tag_of(cell) or "").partition("-")[0] in wanted
        for cell in row.cells
    )


class LayoutFinder:
    def __init__(self, file: object, request: ReadRequest, findings: Findings) -> None:
        self._file = file
        self._request = request
        self._findings = findings
        self._languages = request.languages

    def find(self, head: Sequence[Row]) -> TableLayout:
        """`head` has the first rows, up to some hundreds."""
        rows = [row for row in head if row.filled]
        header = self._header(head, rows)
        body = [row for row in rows if not header or row.number > header.number]
        widths = Counter(len(row.cells) for row in ([header] if header else rows))
        places = self._by_header(header) if header else self._without_header(body)
        extra = [self._place(each, header) for each in self._request.extra_columns.values()]
        if len({*places}) < len(places):
            raise PreprocError(f"{self._file}: each language needs a column of its own")
        self._check_for_labels(places, body, header)
        width = widths.most_common(1)[0][0] if widths else max([*places, *extra]) + 1
        self._findings.extra_found += self._request.extra_columns
        if rows and not self._request.columns:
            self._findings.is_reordered = places != sorted(places)
            self._findings.has_header = bool(header)
        if header and rows[0].number < header.number:
            self._findings.notes.append(
                f"{self._file}: the header is row {header.number}, and the rows above are skipped"
            )
        return TableLayout(header.number if header else 0, width, (*places, *extra))

    def _header(self, head: Sequence[Row], rows: Sequence[Row]) -> Row | None:
        given = self._request.header
        if given is False or not rows:
            return None
        if given is True:
            return next((row for row in rows if len(row.filled) > 1), rows[0])
        if given:
            if found := [row for row in head if row.number == given]:
                return found[0]
            raise PreprocError(f"{self._file} has no row {given} to take for its header")
        for at, row in enumerate(rows[:HEADER_ROWS]):
            if not (places := self._header_places(row)):
                continue
            if not any({*places} <= {*above.filled} for above in rows[:at]):
                return row
            self._doubt(
                f"row {row.number} ({row}) looks like a header, but the rows above it like text",
                f"set {self._hint('header', row.number)} or {self._hint('header', False)}",
            )
        return None

    def _header_places(self, row: Row) -> Places | None:
        """If the row has every name that was asked for, or else names the languages."""
        request = self._request
        asked = [*request.columns.values(), *request.extra_columns.values()]
        if names := {folded(each) for each in asked if isinstance(each, str)}:
            places = tuple({at: None for name in names for at in _columns_called(row, name)})
            if len(places) >= len(names):
                return (*places, *(at for at in self._named(row) if at is not None))
        if None not in (named := self._named(row)):
            return named
        return role_places(row.cells, len(self._languages))

    def _named(self, row: Row) -> Places:
        """Where the row names each language."""
        if len(self._request.columns) == len(self._languages):  # no variety needs choosing
            return tuple(self._only_cell(row, language) for language in self._languages)
        choice = LanguageChoice(self._file, self._request, Findings())
        places = choice.places(tuple(row.cells))
        for language in self._languages if None not in places else ():
            found = [at + 1 for at, cell in enumerate(row.cells) if choice.means(cell, language)]
            if len(found) > 1 and language not in self._request.columns:
                problem = f"columns {found[0]} and {found[1]} are both called {language}"
                self._doubt(problem, f"choose, as in {self._example(row.filled)}")
        return places

    def _only_cell(self, row: Row, language: str) -> int | None:
        request = ReadRequest(languages=(language,))
        found = [
            at for at, cell in enumerate(row.cells) if names_a_language(Row(0, [cell]), request)
        ]
        given = self._request.columns[language]
        if isinstance(given, int) and given - 1 in found:
            return given - 1
        return found[0] if found else None

    def _by_header(self, header: Row) -> list[int]:
        columns, named = self._request.columns, self._named(header)
        if not columns and None in named:
            if roles := role_places(header.cells, len(self._languages)):
                self._findings.warnings += role_warnings(
                    self._file, header.cells, roles, self._request
                )
                return [at for at in roles if at is not None]
            if not names_a_language(header, self._request) and not self._mentioned(header):
                return self._in_order([header])
        places = []
        for language, found in zip(self._languages, named, strict=True):
            if language in columns:
                places.append(self._place(columns[language], header))
            elif found is None:
                raise PreprocError(
                    f"{self._file}: the header ({header}) has no column for {language}; "
                    f"name it, as in {self._example_for(header)}"
                )
            else:
                places.append(found)
        if None not in named and {*named} == {*places} and [*named] != places:
            self._doubt(
                f"the header ({header}) has the languages in another order than `columns`",
                "swap those, or leave them out",
            )
        return places

    def _without_header(self, rows: Sequence[Row]) -> list[int]:
        request = self._request
        first = next((row for row in rows if len(row.filled) > 1), None)
        if first and request.header is None and self._is_nearly_header(first):
            example = self._example_for(first)
            self._doubt(
                f"row {first.number} ({first}) looks like a header, but does not name "
                f"{' and '.join(self._languages)}",
                f"set {self._hint('header', True)} and {example}, or {self._hint('header', False)}",
            )
        if request.columns and rows:
            return [self._place(request.columns.get(each, each), None) for each in self._languages]
        return self._in_order(rows)

    def _is_nearly_header(self, row: Row) -> bool:
        is_all_languages = all(len(tag_of(row.cells[at]) or "") == 2 for at in row.filled)
        return (
            is_all_languages or names_a_language(row, self._request) or bool(self._mentioned(row))
        )

    def _mentioned(self, row: Row) -> tuple[int, ...] | None:
        """A column for each language, whose cell has that language's name among other words."""
        cells = {at: row.cells[at] for at in row.filled if not re.search(r"\d", row.cells[at])}
        found = ([at for at in cells if mentions(cells[at], it)] for it in self._languages)
        return next((each for each in product(*found) if len({*each}) > 1), None)

    def _in_order(self, rows: Sequence[Row]) -> list[int]:
        """Columns that are empty throughout, as spreadsheets leave them, do not count."""
        order = self._request.among or self._languages
        count, own = len(order), [*map(order.index, self._languages)]
        usual = Counter(len(row.cells) for row in rows).most_common(1)
        rows = [row for row in rows if len(row.cells) == usual[0][0]]
        extra = {each - 1 for each in self._request.extra_columns.values() if isinstance(each, int)}
        filled = sorted({at for row in rows for at in row.filled} - extra)
        if len(filled) == count:
            return [filled[at] for at in own]
        if filled and (filled[-1] >= count or self._request.among):
            self._doubt(
                f"it has {usual[0][0]} columns ({rows[0]}), and no header names the languages",
                f"say which to read, as in {self._example(_wordiest(rows, filled, len(own)))}",
            )
        return own

    def _check_for_labels(
        self, places: Sequence[int], rows: Sequence[Row], header: Row | None
    ) -> None:
        """A column may hold the rows' ids where a language was expected."""
        if not rows or self._findings.warnings or all(_holds_numbers(rows, at) for at in places):
            return
        for language, at in zip(self._languages, places, strict=True):
            if language in self._request.columns or (
                folded(header.cells[at]) not in ROW_LABELS if header else len(rows) < 2
            ):
                continue
            problem = f"column {at + 1} holds numbers or ids, and no text in {language} ({rows[0]})"
            remedy = f"say which columns to read, as in {self._example(rows[0].filled)}"
            if not header:
                if _holds_numbers(rows, at):
                    self._doubt(problem, remedy)
            elif len(header.filled) > len(places) + len(self._request.extra_columns):
                if not any(len(row.cells[at].split()) > 1 for row in rows if row.cells[at:]):
                    self._doubt(problem, remedy)
            elif _holds_numbers(rows, at):  # no other column could be meant
                self._findings.warnings.append(f"{self._file}: {problem}")

    def _place(self, column: int | str, header: Row | None) -> int:
        if isinstance(column, int):
            return column - 1
        if not (places := _columns_called(header, column) if header else []):
            found = f"the header is {header}" if header else "no row is a header with that name"
            raise PreprocError(f"{self._file} has no column {column!r}; {found}")
        if len(places) > 1:
            raise PreprocError(f"{self._file} has two columns {column!r}; name one, or its number")
        return places[0]

    def _doubt(self, problem: str, remedy: str) -> NoReturn:
        raise PreprocError(f"{self._file}: {problem}; {remedy}")

    def _example_for(self, header: Row) -> str:
        """A language stays in the column that names it."""
        named = self._mentioned(header) or self._named(header)
        free = iter([*(at for at in reversed(header.filled) if at not in named), 0, 1])
        if all(at is None for at in named):
            return self._example(header.filled)
        return self._example([next(free) if at is None else at for at in named])

    def _example(self, places: Sequence[int]) -> str:
        numbers = [at + 1 for at in [0, 1, *places][-len(self._languages) :]]
        return self._request.hint("columns", dict(zip(self._languages, numbers, strict=True)))

    def _hint(self, key: str, value: bool | int) -> str:
        return self._request.hint(key, value)


def role_warnings(
    file: object, names: Sequence[str], roles: Places, request: ReadRequest
) -> list[str]:
    """The warning for names such as source and target, which say nothing of the languages."""
    columns = {
        it: names[at] for it, at in zip(request.languages, roles, strict=True) if at is not None
    }
    if request.among:
        raise PreprocError(
            f"{file} has a source and a target, so its `languages` must be two, in that order"
        )
    told = " and ".join(f"{name!r} as {language}" for language, name in columns.items())
    confirm = request.hint("columns", columns)
    return [f"{file}: reading {told}; confirm that with {confirm}"] * (len(columns) > 1)


def _columns_called(header: Row, name: str) -> list[int]:
    exact = [at for at, cell in enumerate(header.cells) if folded(cell) == folded(name)]
    return exact or [at for at in header.filled if is_called(header.cells[at], name)]


def _holds_numbers(rows: Sequence[Row], at: int) -> bool:
    cells = [row.cells[at].strip() for row in rows if at < len(row.cells)]
    return any(cells) and all(NUMBER.fullmatch(cell) for cell in cells if cell)


def _wordiest(rows: Sequence[Row], places: Sequence[int], count: int) -> list[int]:
    """Only for the example in a message."""

    def letters(at: int) -> int:
        cells = (row.cells[at] for row in rows[:HEADER_ROWS] if "://" not in row.cells[at])
        return sum(each.isalpha() for cell in cells for each in cell[:200])

    return sorted(sorted(places, key=letters)[-count:])
