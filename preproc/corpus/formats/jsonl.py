"""JSON Lines: an object on each line, flat or with Hugging Face's `translation` object."""

import json
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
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
from preproc.corpus.formats.names import MOST_CACHED
from preproc.corpus.formats.records import TEXT, TRANSLATION, FieldChoice, FieldPath, ids_field
from preproc.corpus.formats.units import UnitCollector, line_blocks, line_sections, lines_before
from preproc.files.output import open_output
from preproc.files.paths import StrPath
from preproc.text.lines import split_lines

DEEPEST_FIELD = 8


class JsonLines(Format):
    keys = frozenset({"columns", "extra_columns"})

    def sections(self, shard: Shard, request: ReadRequest, size: int) -> list[tuple[int, int]]:
        return line_sections(shard, request.reading, size)

    def count_rows_before(self, shard: Shard) -> int:
        return lines_before(shard)

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        units = UnitCollector(shard, request, self.unit)
        choice, sides = FieldChoice(shard.files[0], request, findings), len(request.languages)
        decode = msgspec.json.Decoder(dict).decode
        known: dict[tuple[Any, ...], list[FieldPath | None]] = {}
        revision = 0
        for block in line_blocks(shard, request.reading):
            findings.rows = block.rows[-1]
            for row, line in zip(block.rows, block.text.split(b"\n"), strict=False):
                try:
                    record: Any = decode(line)
                except (msgspec.DecodeError, RecursionError):
                    if row == 1 and not (shard.section and shard.section[0]):
                        _check_for_one_document(line, units)
                    if (record := _decode_leniently(line, row, units)) is None:
                        continue
                if (fields := known.get(shape := _shape(record))) is None:
                    fields = choice.fields([*_paths(record)])
                    if len(known) >= MOST_CACHED or revision != choice.languages.revision:
                        known, revision = {}, choice.languages.revision
                    known[shape] = fields
                values = [_value(record, path) for path in fields]
                if any(type(each) is not str for each in values):
                    if any(not isinstance(each, str | None) for each in values[:sides]):
                        units.malformed(row, "a text is no string; mend it", line.decode())
                        continue
                    values[sides:] = map(_as_text, values[sides:])
                units.add(row, values)
            yield units.take(block.share)

    def write(
        self, path: StrPath, blocks: Callable[[], Iterator[Columns]], request: WriteRequest
    ) -> None:
        languages, encode = request.languages, msgspec.json.Encoder().encode_lines
        encoders = [(each.encoder(request.native), each.id_bytes) for each in request.dictionaries]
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


def _check_for_one_document(first: bytes, units: UnitCollector) -> None:
    if first.lstrip().startswith(b"[") or first.strip() == b"{":
        problem = "this is not JSONL, with an object on each line; `jq -c '.[]'` makes that"
        raise units.error(1, problem)


def _decode_leniently(line: bytes, row: int, units: UnitCollector) -> dict[str, Any] | None:
    """Python and pandas write NaN for what is missing, which is no JSON."""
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


def _shape(record: dict[str, Any], depth: int = DEEPEST_FIELD) -> tuple[Any, ...]:
    """Equal for records that have the same fields."""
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
    numbers = array("H" if width == 2 else "I", ids).tolist()
    return [numbers[a:b] for a, b in pairwise(accumulate(array("i", lengths), initial=0))]


def _with_breaks_escaped(lines: bytes) -> bytes:
    """Readers that use Python's `splitlines` would end a line at these."""
    for character in "\x85\u2028\u2029":
        lines = lines.replace(character.encode(), b"\\u%04x" % ord(character))
    return lines
