"""JSON Lines: an object on each line, flat or with Hugging Face's `translation` object."""

import json
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from operator import attrgetter, getitem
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
from preproc.corpus.formats.reading.units import UnitCollector, line_blocks, line_sections
from preproc.files.paths import StrPath
from preproc.files.writing.output import open_output
from preproc.native.choice import uses_kernels
from preproc.text.lines import split_lines

DEEPEST_FIELD = 8

# A record's keys, where a nested object is a pair of key and shape: `("id", ("a", ("en",)))`.
Shape = tuple[Any, ...]


class JsonLines(Format):
    keys = frozenset({"columns", "extra_columns"})

    def sections(self, shard: Shard, request: ReadRequest, size: int) -> list[tuple[int, int]]:
        return line_sections(shard, request.reading, size)

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        units = UnitCollector(shard, request, self.unit)
        reader = _RecordReader(units, FieldChoice(shard.files[0], request, findings))
        for block in line_blocks(shard, request.reading):
            findings.rows = block.rows[-1]
            reader.add_lines(block.rows, block.text.split(b"\n")[:-1])
            yield units.take(block.share)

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
    def __init__(self, units: UnitCollector, choice: FieldChoice) -> None:
        request = units.request
        self._units = units
        self._choice = choice
        self._sides = len(request.languages)
        self._decode = msgspec.json.Decoder(dict).decode
        # The fields to read in a record of some shape, until the choice has a new revision.
        self._fields = lru_cache(MOST_CACHED)(
            lambda shape, revision: choice.fields([*_paths(shape)])
        )
        # `_typed_decoder` ignores the fields' order, on which a column's number depends.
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
            if (record := _decode_leniently(line, row, self._units)) is None:
                return None
        fields = self._fields(shape := _shape(record), self._choice.revision)
        values: list[Any] = [path and reduce(getitem, path, record) for path in fields]
        if all(isinstance(value, str | None) for value in values[: self._sides]):
            self._units.add(row, [*values[: self._sides], *map(_as_text, values[self._sides :])])
        else:
            self._units.malformed(row, "a text is no string; mend it", line.decode())
        return shape

    def _add_alike(self, rows: range, lines: list[bytes], shape: Shape) -> bool:
        """The fast path: add all lines and return True, if all are whole pairs of this shape."""
        if None in (fields := self._fields(shape, self._choice.revision)):
            return False
        try:
            decode, getters = _typed_decoder(shape, (*fields,), self._sides)
            records = [*map(decode, lines)]
        except (msgspec.DecodeError, RecursionError, ValueError):  # or a key that it cannot name
            return False
        columns = [[*map(getter, records)] for getter in getters]
        columns[self._sides :] = [[*map(_as_text, values)] for values in columns[self._sides :]]
        self._units.add_whole(rows, columns)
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


def _decode_leniently(line: bytes, row: int, units: UnitCollector) -> dict[str, Any] | None:
    """Decode a line with NaN, as pandas writes it. Report any other fault, and return None."""
    if not (start := line.strip()):
        return None
    if row == 1 and not units.shard.is_later_section and (start[:1] == b"[" or start == b"{"):
        advice = "`jq -c '.[]'` makes that"
        raise units.error(1, f"this is not JSONL, with an object on each line; {advice}")
    try:
        if isinstance(record := json.loads(line, parse_constant=lambda _: None), dict):
            json.dumps(record, ensure_ascii=False).encode()
            return record
        problem = "it is no JSON object"
    except UnicodeEncodeError:
        problem = "it holds half of a surrogate pair"
    except (ValueError, RecursionError) as error:
        problem = f"it is not valid JSON ({getattr(error, 'msg', 'too deep or long')})"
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


def _paths(shape: Shape) -> Iterator[FieldPath]:
    """The path of each field that is no object."""
    for entry in shape:
        if isinstance(entry, str):
            yield (entry,)
        else:
            yield from ((entry[0], *path) for path in _paths(entry[1]))


def _as_text(value: object) -> str:
    """An extra column's value as text: JSON for what is no string, and "" for null."""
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
