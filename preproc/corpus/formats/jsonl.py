"""JSON Lines: an object on each line, flat or with Hugging Face's `translation` object."""

import json
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any

import msgspec

from preproc.corpus.formats.interface import (
    Columns,
    Findings,
    Format,
    PairBatch,
    ReadRequest,
    Shard,
    WriteRequest,
)
from preproc.corpus.formats.reading.names import MOST_CACHED
from preproc.corpus.formats.reading.records import (
    TEXT,
    TRANSLATION,
    FieldChoice,
    FieldPath,
    ids_field,
)
from preproc.corpus.formats.reading.units import (
    UnitCollector,
    line_blocks,
    line_sections,
    lines_before,
)
from preproc.files.output import open_output
from preproc.files.paths import StrPath
from preproc.native.choice import uses_kernels
from preproc.text.lines import split_lines

DEEPEST_FIELD = 8

# A record's keys, where a nested object is a pair of key and shape: `("id", ("a", ("en",)))`.
Shape = tuple[Any, ...]


class JsonLines(Format):
    keys = frozenset({"columns", "extra_columns"})

    def sections(self, shard: Shard, request: ReadRequest, size: int) -> list[tuple[int, int]]:
        return line_sections(shard, request.reading, size)

    def count_rows_before(self, shard: Shard) -> int:
        return lines_before(shard)

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        reader = _RecordReader(shard, request, findings)
        for block in line_blocks(shard, request.reading):
            findings.rows = block.rows[-1]
            reader.add_lines(block.rows, block.text.split(b"\n")[:-1])
            yield reader.units.take(block.share)

    def write(
        self, path: StrPath, blocks: Callable[[], Iterator[Columns]], request: WriteRequest
    ) -> None:
        languages, encode = request.languages, msgspec.json.Encoder().encode_lines
        encoders = [
            (vocabulary.encoder(), vocabulary.id_bytes) for vocabulary in request.dictionaries
        ]
        names = [TRANSLATION if len(languages) > 1 else TEXT, *request.extra_columns]
        names += map(ids_field, languages[: len(encoders)])
        with open_output(path) as output:
            for columns in blocks():
                fields: list[list[Any]] = [*map(split_lines, columns)]
                if len(languages) > 1:
                    source, target = languages
                    fields[:2] = [
                        [{source: a, target: b} for a, b in zip(*fields[:2], strict=True)]
                    ]
                for (encoder, width), text in zip(encoders, columns, strict=False):
                    fields.append(_id_lists(*encoder(text)[:2], width))
                rows = zip(*fields, strict=True)
                output.write(
                    _with_breaks_escaped(
                        encode([dict(zip(names, row, strict=True)) for row in rows])
                    )
                )


class _RecordReader:
    def __init__(self, shard: Shard, request: ReadRequest, findings: Findings) -> None:
        self.units = UnitCollector(shard, request, JsonLines.unit)
        self._has_first_row = not shard.is_later_section
        self._sides = len(request.languages)
        self._choice = FieldChoice(shard.files[0], request, findings)
        self._decode = msgspec.json.Decoder(dict).decode
        # The fields to read in each shape of record, as of this revision of the choice.
        self._known: dict[Shape, list[FieldPath | None]] = {}
        self._revision = 0
        # A decoder by type ignores the fields' order, on which a column's number depends.
        columns = *request.columns.values(), *request.extra_columns.values()
        self._decodes_by_type = uses_kernels() and all(isinstance(key, str) for key in columns)

    def add_lines(self, rows: range, lines: list[bytes]) -> None:
        shape = self._add_line(rows[0], lines[0])
        if not (self._decodes_by_type and shape and self._add_alike(rows[1:], lines[1:], shape)):
            for row, line in zip(rows[1:], lines[1:], strict=True):
                self._add_line(row, line)

    def _add_line(self, row: int, line: bytes) -> Shape | None:
        """Add one record, and return its shape, or None if the line is blank or malformed."""
        try:
            record: Any = self._decode(line)
        except (msgspec.DecodeError, RecursionError):
            if row == 1 and self._has_first_row:
                _check_for_one_document(line, self.units)
            if (record := _decode_leniently(line, row, self.units)) is None:
                return None
        if (fields := self._known.get(shape := _shape(record))) is None:
            fields = self._choice.fields([*_paths(record)])
            if len(self._known) >= MOST_CACHED or self._revision != self._choice.languages.revision:
                self._known, self._revision = {}, self._choice.languages.revision
            self._known[shape] = fields
        values = [_value(record, path) for path in fields]
        if all(isinstance(value, str | None) for value in values[: self._sides]):
            self.units.add(row, [*values[: self._sides], *map(_as_text, values[self._sides :])])
        else:
            self.units.malformed(row, "a text is no string; mend it", line.decode())
        return shape

    def _add_alike(self, rows: range, lines: list[bytes], shape: Shape) -> bool:
        """The fast path. Add all lines if all are whole pairs of this shape, and say if so."""
        fields = [*filter(None, self._known[shape])]
        if len(fields) < len(self._known[shape]):
            return False
        try:
            decode, getters = _typed_decoder(shape, (*fields,), self._sides)
            records = [*map(decode, lines)]
        except (msgspec.DecodeError, RecursionError, ValueError):  # or a key that it cannot name
            return False
        columns = [[*map(getter, records)] for getter in getters]
        columns[self._sides :] = [[*map(_as_text, values)] for values in columns[self._sides :]]
        self.units.add_whole(rows, columns)
        return True


@lru_cache(16)
def _typed_decoder(
    shape: Shape, fields: tuple[FieldPath, ...], sides: int
) -> tuple[Callable[[bytes], Any], list[Callable[[Any], Any]]]:
    """A decoder that accepts only records of this shape, and a getter for each field."""
    names: dict[FieldPath, list[str]] = {(): []}

    def struct_of(entries: Shape, above: FieldPath) -> type:
        kinds, keys = [], {}
        for number, entry in enumerate(entries):
            key, inner = (entry, None) if isinstance(entry, str) else entry
            path, name = (*above, key), f"field{number}"
            keys[name], names[path] = key, [*names[above], name]
            plain = str if path in fields[:sides] else str | int | float | bool | list | None
            kinds.append((name, plain if inner is None else struct_of(inner, path)))
        return msgspec.defstruct("Record", kinds, rename=keys, forbid_unknown_fields=True, gc=False)

    decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(struct_of(shape, ()))
    return decoder.decode, [attrgetter(".".join(names[path])) for path in fields]


def _check_for_one_document(first: bytes, units: UnitCollector) -> None:
    if first.lstrip().startswith(b"[") or first.strip() == b"{":
        problem = "this is not JSONL, with an object on each line; `jq -c '.[]'` makes that"
        raise units.error(1, problem)


def _decode_leniently(line: bytes, row: int, units: UnitCollector) -> dict[str, Any] | None:
    """Decode a line with NaN, as pandas writes it. Report any other fault, and return None."""
    if not line.strip():
        return None
    try:
        record = json.loads(line, parse_constant=lambda _: None)
        json.dumps(record, ensure_ascii=False).encode()
        problem = "it is no JSON object"
    except UnicodeEncodeError:
        record, problem = None, "it holds half of a surrogate pair"
    except (ValueError, RecursionError) as error:
        record, problem = (
            None,
            f"it is not valid JSON ({getattr(error, 'msg', 'too deep or long')})",
        )
    if isinstance(record, dict):
        return record
    units.malformed(row, f"{problem}; mend it", line.decode())
    return None


def _shape(record: dict[str, Any], depth: int = DEEPEST_FIELD) -> Shape:
    """The record's `Shape`, which is equal for records that have the same fields."""
    return tuple(
        [
            (key, _shape(value, depth - 1)) if type(value) is dict and depth else key
            for key, value in record.items()
        ]
    )


def _paths(record: dict[str, Any], above: FieldPath = ()) -> Iterator[FieldPath]:
    for key, value in record.items():
        if type(value) is dict and len(above) < DEEPEST_FIELD:
            yield from _paths(value, (*above, key))
        else:
            yield *above, key


def _value(record: Any, path: FieldPath | None) -> Any:
    if path is None:
        return None
    for key in path:
        record = record[key]
    return record


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _id_lists(ids: bytes, lengths: bytes, width: int) -> list[list[int]]:
    """Each line's ids, from an encoder's packed ids of `width` bytes and its lengths."""
    numbers = array("H" if width == 2 else "I", ids).tolist()
    return [numbers[a:b] for a, b in pairwise(accumulate(array("i", lengths), initial=0))]


def _with_breaks_escaped(lines: bytes) -> bytes:
    """Escape the characters at which Python's `splitlines` would end a line."""
    for character in "\x85\u2028\u2029":
        lines = lines.replace(character.encode(), b"\\u%04x" % ord(character))
    return lines
