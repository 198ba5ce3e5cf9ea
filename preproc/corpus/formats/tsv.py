"""Taking one column out of tab-separated lines."""

import re
from dataclasses import dataclass

from preproc.errors import LineError
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import Transform, TransformSpec, unnumbered

ALL_BUT_SEPARATORS = bytes(set(range(256)) - set(b"\t\n"))
# As spreadsheets and pandas write a field: in quotes, with its own quotes doubled, or plain.
QUOTED_FIELD = re.compile(r'(?:"((?:[^"]|"")*+)"|(?!")([^\t]*+))\t')


@dataclass(frozen=True)
class ColumnSpec(TransformSpec):
    """Every line but an empty one must have `width` columns: a stray tab would shift the sides."""

    name = "column"

    index: int
    width: int
    quoted: bool = False

    def load(self, native: bool) -> Transform:
        if not native or self.quoted or self.index >= self.width:
            return unnumbered(self._by_lines)
        from preproc.text._selection import cut_column

        def plain(text: bytes) -> bytes:
            rows = text.translate(None, ALL_BUT_SEPARATORS)
            if rows != (b"\t" * (self.width - 1) + b"\n") * rows.count(b"\n"):
                return self._by_lines(text)
            return cut_column(text, self.index)

        return unnumbered(plain)

    def _by_lines(self, text: bytes) -> bytes:
        column = []
        for number, line in enumerate(split_lines(text)):
            if "\t" not in line and not line.strip():
                column.append("")
                continue
            fields = fields_of(line, self.quoted)
            if not fields:
                raise LineError(number, "a quote is not closed at its field's end; mend the line")
            if len(fields) <= self.index:
                raise LineError(number, f"there is no column {self.index + 1}; columns end at tabs")
            if len(fields) != self.width:
                problem = f"{len(fields)} columns, but the first line has {self.width}"
                raise LineError(number, f"{problem}; look for a stray tab, or cut the file to size")
            column.append(fields[self.index])
        return join_lines(column)


def fields_of(line: str, quoted: bool) -> list[str]:
    """The line's fields, or none if its quotes are wrong."""
    if not quoted:
        return line.split("\t")
    fields, at, ended = [], 0, f"{line}\t"
    while field := QUOTED_FIELD.match(ended, at):
        fields.append(field[2] if field[1] is None else field[1].replace('""', '"'))
        at = field.end()
    return fields if at == len(ended) else []


def looks_quoted(lines: list[str]) -> bool:
    """Whether some field has doubled quotes within quotes, or all are in quotes."""
    if not all(fields_of(line, quoted=True) for line in lines):
        return False
    fields = [field for line in lines for field in line.split("\t")]
    enclosed = [field[1:-1] for field in fields if field.startswith('"')]
    return any('""' in field for field in enclosed) or len(enclosed) == len(fields) > 0
