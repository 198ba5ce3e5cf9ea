"""Finding a table's header, and the column of each language.

1. The header is the row that `header` gives. By default, it is the first of the top rows that has
   all the column names that the user gave, or names every language, or says source and target.
2. A language's column is the one that `columns` gives, or else the one that the header names.
   Without either, the columns are read in order, if there are just as many as languages.
3. The rest is an error that names the key to set: a header below a pair, a first row that is
   nearly a header, spare columns, and ids where text was expected.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import NamedTuple, NoReturn

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading import names
from preproc.corpus.formats.reading.names import folded, is_called, names_language, tag_of
from preproc.errors import PreprocError
from preproc.text.cleaning.rejections import shortened

# A header is looked for among this many rows, empty ones aside.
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
        """The indexes of the cells that are not blank."""
        return [at for at, cell in enumerate(self.cells) if cell.strip()]


class TableLayout(NamedTuple):
    # The header's row number, or 0 if there is none. The rows above it are titles.
    header: int
    width: int
    # The index of each language's column, and then of each extra column.
    places: tuple[int, ...]


def names_a_language(row: Row, request: ReadRequest) -> bool:
    """Whether a cell names a wanted language, or has a name that `columns` gives."""
    asked = {folded(column) for column in request.columns.values() if isinstance(column, str)}
    cells = product(row.cells, request.languages)
    return any(folded(cell) in asked or names_language(cell, language) for cell, language in cells)


class LayoutFinder:
    def __init__(self, file: object, request: ReadRequest, head: Sequence[Row]) -> None:
        """`head` has the table's first rows, up to some hundreds."""
        self._file, self._request, self._languages = file, request, request.languages
        self._head, self._rows = head, [row for row in head if row.filled]

    def find(self, findings: Findings) -> TableLayout:
        request, header = self._request, self._header()
        start = header.number if header else 0
        titles = [row for row in self._rows if row.number < start]
        body = [row for row in self._rows if row.number > start]
        places = self._language_columns(header, findings)
        extra = [self._index(column, header) for column in request.extra_columns.values()]
        if header and request.header is None and any({*places} <= {*row.filled} for row in titles):
            self._refuse(
                f"row {start} ({header}) looks like a header, but the rows above it like text",
                f"set {request.hint('header', start)} or {request.hint('header', False)}",
            )
        self._check_order(places, header)
        findings.warnings += self._check_for_ids(places, header, body)
        findings.extra_found += request.extra_columns
        if self._rows and not request.columns:
            findings.is_reordered, findings.has_header = places != sorted(places), bool(header)
        if titles:
            findings.notes.append(
                f"{self._file}: the header is row {start}, and the rows above are skipped"
            )
        width = _usual_width([header] if header else body) or max(places + extra) + 1
        return TableLayout(start, width, (*places, *extra))

    def _header(self) -> Row | None:
        request, rows = self._request, self._rows
        if request.header is False or not rows:
            return None
        first = next((row for row in rows if len(row.filled) > 1), None)
        if request.header is True:
            return first or rows[0]
        if request.header:
            if numbered := [row for row in self._head if row.number == request.header]:
                return numbered[0]
            raise PreprocError(f"{self._file} has no row {request.header} to take for its header")
        for row in rows[:HEADER_ROWS]:
            if self._is_header(self._without_codes(row)):
                return row
        if first and self._is_nearly_header(self._without_codes(first)):
            self._refuse(
                f"row {first.number} ({first}) looks like a header, but does not name "
                f"{' and '.join(self._languages)}",
                f"set {request.hint('header', True)} and {self._example(first)}, "
                f"or {request.hint('header', False)}",
            )
        return None

    def _without_codes(self, row: Row) -> Row:
        """The row, blank in any column of language codes, as in `en  de  Hello  Hallo`."""
        columns = (_cells(self._rows[:HEADER_ROWS], at) for at in range(len(row.cells)))
        is_codes = (len({*cells}) < len(cells) and all(map(tag_of, cells)) for cells in columns)
        cells = ["" if codes else cell for cell, codes in zip(row.cells, is_codes, strict=True)]
        return Row(row.number, cells)

    def _is_header(self, row: Row) -> bool:
        columns = *self._request.columns.values(), *self._request.extra_columns.values()
        asked = {folded(column) for column in columns if isinstance(column, str)}
        return bool(
            (asked and _has_all(row, asked, is_called))
            or _has_all(row, self._languages)
            or names.role_places(row.cells, len(self._languages))
        )

    def _is_nearly_header(self, row: Row) -> bool:
        cells = [row.cells[at] for at in row.filled]
        # pandas numbers the columns that have no names.
        is_numbered = cells == [*map(str, range(len(cells)))]
        return (
            names_a_language(row, self._request)
            or len(self._mentioned(row)) > 1
            or (len(cells) > 1 and (is_numbered or all(map(names.is_usual_header, cells))))
        )

    def _language_columns(self, header: Row | None, findings: Findings) -> list[int]:
        request = self._request
        if not header and not (request.columns and self._rows):
            return self._in_order(self._rows)
        if header and not request.columns and not _has_all(header, self._languages):
            if roles := names.by_roles(self._file, header.cells, request, findings):
                return [*roles]
            if not (names_a_language(header, request) or self._mentioned(header)):
                return self._in_order([header])
        return [self._column_of(language, header) for language in self._languages]

    def _column_of(self, language: str, header: Row | None) -> int:
        if language in self._request.columns:
            return self._index(self._request.columns[language], header)
        cells = header.cells if header else []
        choice = names.LanguageChoice(self._file, self._request, Findings())
        choice.learn(cells)
        columns = [at for at, cell in enumerate(cells) if choice.means(cell, language)]
        if not columns:
            self._ask_for_columns(f"no header names {language} ({header or self._rows[0]})", header)
        if len(columns) > 1:
            problem = f"columns {columns[0] + 1} and {columns[1] + 1} are both called {language}"
            self._ask_for_columns(problem, header)
        return columns[0]

    def _in_order(self, rows: Sequence[Row]) -> list[int]:
        """Columns that are empty throughout, as spreadsheets leave them, do not count."""
        request, width = self._request, _usual_width(rows)
        order = request.among or self._languages
        extra = {column - 1 for column in request.extra_columns.values() if isinstance(column, int)}
        rows = [row for row in rows if len(row.cells) == width]
        filled = sorted({at for row in rows for at in row.filled} - extra)
        if len(filled) == len(order):
            return [filled[order.index(language)] for language in self._languages]
        if filled and (filled[-1] >= len(order) or request.among):
            problem = f"it has {width} columns ({rows[0]}), and no header names the languages"
            self._ask_for_columns(problem, None)
        return [*map(order.index, self._languages)]

    def _index(self, column: int | str, header: Row | None) -> int:
        """The index of a column that the user gave by its number or its name."""
        if isinstance(column, int):
            return column - 1
        cells = [*enumerate(header.cells)] if header else []
        matches = [at for at, cell in cells if folded(cell) == folded(column)]
        matches = matches or [at for at, cell in cells if is_called(cell, column)]
        if not matches:
            reason = f"the header is {header}" if header else "no row is a header with that name"
            raise PreprocError(f"{self._file} has no column {column!r}; {reason}")
        if len(matches) > 1:
            raise PreprocError(f"{self._file} has two columns {column!r}; name one, or its number")
        return matches[0]

    def _check_order(self, places: list[int], header: Row | None) -> None:
        if len({*places}) < len(places):
            raise PreprocError(f"{self._file}: each language needs a column of its own")
        if header and self._fits(header, places[::-1]) and not self._fits(header, places):
            problem = f"the header ({header}) has the languages in another order than `columns`"
            self._refuse(problem, "swap those, or leave them out")

    def _fits(self, header: Row, places: Sequence[int]) -> bool:
        """Whether the header names the languages at these places, in their order."""
        cells = (header.cells[at] if at in header.filled else "" for at in places)
        return all(map(names_language, cells, self._languages))

    def _check_for_ids(self, places: list[int], header: Row | None, body: list[Row]) -> list[str]:
        """Refuse a column of ids. Return a warning instead if the header has no other column."""
        request, warnings = self._request, []
        if all(_are_numbers(_cells(body, at)) for at in places):
            return []
        for language, at in zip(self._languages, places, strict=True):
            may_be_ids = folded(header.cells[at]) in names.ROW_LABELS if header else len(body) > 1
            if language in request.columns or not (may_be_ids and (cells := _cells(body, at))):
                continue
            problem = f"column {at + 1} holds numbers or ids, and no text in {language} ({body[0]})"
            if header and len(header.filled) > len(places) + len(request.extra_columns):
                if all(len(cell.split()) == 1 for cell in cells):
                    self._ask_for_columns(problem, header)
            elif _are_numbers(cells):
                if not header:
                    self._ask_for_columns(problem, header)
                warnings.append(f"{self._file}: {problem}")
        return warnings

    def _mentioned(self, row: Row) -> dict[str, int]:
        """For each language that the row mentions, a cell that does so and is no other's."""
        cells = [at for at in row.filled if folded(row.cells[at]) not in names.ROW_LABELS]
        columns: dict[str, int] = {}
        for language, at in product(self._languages, cells):
            if at not in columns.values() and names.mentions(row.cells[at], language):
                columns.setdefault(language, at)
        return columns

    def _example(self, header: Row | None) -> str:
        """A likely value for `columns`. Languages that nothing places get the wordiest columns."""
        settled = self._request.columns.items()
        chosen = self._mentioned(header) if header else {}
        chosen |= {language: column - 1 for language, column in settled if isinstance(column, int)}
        rest = [language for language in self._languages if language not in chosen]

        def letters(at: int) -> int:
            cells = _cells(self._rows[:HEADER_ROWS], at)
            return sum(sum(map(str.isalpha, cell[:200])) for cell in cells if "://" not in cell)

        width = max(_usual_width([header] if header else self._rows), len(self._languages))
        free = sorted({*range(width)} - {*chosen.values()}, key=letters, reverse=True)
        chosen |= zip(rest, sorted(free[: len(rest)]), strict=True)
        return self._request.hint("columns", {name: chosen[name] + 1 for name in self._languages})

    def _ask_for_columns(self, problem: str, header: Row | None) -> NoReturn:
        self._refuse(problem, f"say which columns to read, as in {self._example(header)}")

    def _refuse(self, problem: str, remedy: str) -> NoReturn:
        raise PreprocError(f"{self._file}: {problem}; {remedy}")


def _has_all(
    row: Row, wanted: Collection[str], matches: Callable[[str, str], bool] = names_language
) -> bool:
    """Whether the row has a separate cell for each wanted name, by `matches(cell, name)`."""
    candidates = ([at for at in row.filled if matches(row.cells[at], name)] for name in wanted)
    return any(len({*cells}) == len(cells) for cells in product(*candidates))


def _cells(rows: Sequence[Row], at: int) -> list[str]:
    """The cells of one column that are not blank."""
    return [cell for row in rows if at < len(row.cells) and (cell := row.cells[at].strip())]


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0


def _are_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(NUMBER.fullmatch, cells))
