"""Finding a table's header, and the column of each language.

1. The header is the row that `header` gives. By default, it is the first of the top rows that has
   all the column names that the user gave, or names every language, or says source and target.
2. A language's column is the one that `columns` gives, or else the one that the header names.
   Without either, the columns are read in order, if there are just as many as languages.
3. The rest gets one message, which shows a row's numbered cells and lets the user choose.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading import names
from preproc.corpus.formats.reading.names import folded, has_all, is_called, names_language
from preproc.corpus.formats.reading.table import HEADER_ROWS, Row, TableLayout
from preproc.errors import PreprocError

NO_HEADER = Row(0, [], "")
NUMBER = r"[-+]?\d[\d.,]*(e[-+]?\d+)?"


class LayoutFinder:
    def __init__(self, file: object, request: ReadRequest, head: Sequence[Row]) -> None:
        """`head` has the table's first rows, up to some hundreds."""
        self._file, self._request = file, request
        self._languages = request.languages
        rows = [row for row in head if row.filled]
        self._header = header = self._find_header(head, rows) if rows else NO_HEADER
        self._titles = [row for row in rows if row.number < header.number]
        self._body = [row for row in rows if row.number > header.number]
        widths = Counter(len(row.cells) for row in rows)
        self._width = len(header.cells) or max(widths, key=widths.__getitem__, default=0)
        # The rows that show which columns there are: the header, or else those of the usual width.
        usual = [row for row in rows if len(row.cells) == self._width]
        self._sample = [header] if header.number else usual

    def find(self, findings: Findings) -> TableLayout:
        request, header = self._request, self._header
        places = self._language_columns(findings)
        self._check(places, findings)
        findings.extra_found += request.extra_columns
        if self._sample and not request.columns:
            findings.is_reordered = places != sorted(places)
            findings.has_header = header.number > 0
        if self._titles:
            findings.notes.append(f"{self._file}: skipped the titles above row {header.number}")
        places += [self._column(name, "extra_columns") for name in request.extra_columns]
        return TableLayout(header.number, self._width or max(places) + 1, places)

    def _find_header(self, head: Sequence[Row], rows: Sequence[Row]) -> Row:
        request, top = self._request, rows[:HEADER_ROWS]
        first = next((row for row in rows if len(row.filled) > 1), rows[0])
        if isinstance(request.header, bool):
            return first if request.header else NO_HEADER
        if request.header:
            if numbered := [row for row in head if row.number == request.header]:
                return numbered[0]
            raise PreprocError(f"{self._file} has no row {request.header} to take for its header")
        for row in top:
            if names.is_header(_labels(row, top), request):
                return row
        if len(first.filled) > 1 and names.is_nearly_header(_labels(first, top), request):
            wanted = " and ".join(self._languages)
            self._refuse(f"a row looks like a header, but does not name {wanted}", first)
        return NO_HEADER

    def _language_columns(self, findings: Findings) -> list[int]:
        request, cells = self._request, self._header.cells
        if self._sample and (request.columns or has_all(cells, self._languages)):
            return [*map(self._column, self._languages)]
        if roles := names.by_roles(self._file, cells, request, findings):
            return [*roles]
        if any(has_all(cells, [language], names.mentions) for language in self._languages):
            self._refuse(f"the header does not name {' and '.join(self._languages)}")
        # Columns that are empty throughout, as spreadsheets leave them, do not count.
        order, extra = request.among or self._languages, request.extra_columns.values()
        filled = sorted({at for row in self._sample for at in row.filled if at + 1 not in extra})
        if len(filled) == len(order):
            return [filled[order.index(language)] for language in self._languages]
        if filled and (filled[-1] >= len(order) or request.among):
            self._refuse(f"it has {self._width} columns, and no header names the languages")
        return [*map(order.index, self._languages)]

    def _column(self, name: str, key: str = "columns") -> int:
        """The index of a language's column, or of an extra one. `key` is the setting for it."""
        column, cells = getattr(self._request, key).get(name), [*enumerate(self._header.cells)]
        if isinstance(column, int):
            return column - 1
        if column:
            matches = [at for at, cell in cells if folded(cell) == folded(column)]
            matches = matches or [at for at, cell in cells if is_called(cell, column)]
        else:
            choice = names.LanguageChoice(self._file, self._request, Findings())
            choice.learn(self._header.cells)
            matches = [at for at, cell in cells if choice.means(cell, name)]
        if len(matches) != 1:
            self._refuse(f"{len(matches) or 'no'} columns are called {column or name}", key=key)
        return matches[0]

    def _check(self, places: list[int], findings: Findings) -> None:
        """Refuse the languages' columns if the table itself speaks against them."""
        request, header, languages = self._request, self._header, self._languages
        if len({*places}) < len(places):
            self._refuse("each language needs a column of its own")
        if request.header is None and any({*places} <= {*row.filled} for row in self._titles):
            self._refuse("a row looks like a header, but the rows above it like text")
        labels = [*map(header.cell, places)]
        is_reversed = all(map(names_language, labels[::-1], languages))
        if is_reversed and not all(map(names_language, labels, languages)):
            self._refuse("the header has the languages in another order than `columns`")
        columns = [_cells(self._body, at) for at in places]
        has_text = len(self._body) > 1 and not all(_are(NUMBER, cells) for cells in columns)
        # `id` and `no` may be languages. If a spare column could hold the text, any word is an id.
        has_spare = len(header.filled) > request.width
        ids = r"\S+" if has_spare else NUMBER
        for language, label, cells in zip(languages, labels, columns, strict=True):
            is_suspect = folded(label) in names.ROW_LABELS if header.number else has_text
            if is_suspect and language not in request.columns and _are(ids, cells):
                problem = f"the column for {language} holds numbers or ids, and no text"
                if has_spare or not header.number:
                    self._refuse(problem)
                findings.warnings.append(f"{self._file}: {problem}")

    def _refuse(self, problem: str, row: Row | None = None, key: str = "columns") -> NoReturn:
        request, row = self._request, row or next(iter(self._sample), NO_HEADER)
        wanted = self._languages if key == "columns" else request.extra_columns
        numbers = request.hint(key, dict.fromkeys(wanted, "N")).replace('"', "")
        advice = f"give the columns' numbers with {numbers}"
        if request.header is None:
            choices = " or ".join(request.hint("header", value) for value in (row.number, False))
            advice += f", and say whether that row is a header with {choices}"
        raise PreprocError(f"{self._file}: {problem}; row {row.number} has {row}; {advice}")


def _labels(row: Row, top: Sequence[Row]) -> list[str]:
    """The row's cells, without those in a column of language codes, as in `en de Hello Hallo`."""
    columns = {at: _cells(top, at) for at in row.filled}
    return [
        row.cells[at]
        for at, cells in columns.items()
        if len({*cells}) == len(cells) or not all(map(names.tag_of, cells))
    ]


def _are(pattern: str, cells: Sequence[str]) -> bool:
    return bool(cells) and all(re.fullmatch(pattern, cell) for cell in cells)


def _cells(rows: Sequence[Row], at: int) -> list[str]:
    """The cells of one column that are not blank."""
    return [cell for row in rows if (cell := row.cell(at))]
