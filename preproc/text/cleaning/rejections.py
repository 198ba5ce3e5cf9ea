"""The listing of dropped lines: their number, the reason and each side, separated by tabs."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from preproc.messages import printable
from preproc.native.choice import uses_kernels
from preproc.text.cleaning.filter import KEPT, OUTRANKED
from preproc.text.lines import join_lines, split_lines

ESCAPES = {"\\": "\\\\", "\t": "\\t", "\r": "\\r"}
UNESCAPES = {escaped: character for character, escaped in ESCAPES.items()}
# The largest share of a corpus that a filter may drop without a warning.
USUAL_LOSS = 0.25
# The most characters of an example's side: in a warning, and in a report.
SHOWN_CHARACTERS, EXAMPLE_CHARACTERS = 80, 400


class Example(NamedTuple):
    """A dropped pair: its line number, from 1, and its sides."""

    line: int
    texts: Sequence[str]


def list_rejected(
    texts: Sequence[bytes | bytearray | memoryview],
    verdicts: bytes | bytearray,
    *,
    reasons: Sequence[str],
    first_line: int,
) -> bytes:
    """The listing's rows for a block. `first_line` counts from 0, and the listing from 1."""
    if uses_kernels():
        from preproc.text import _selection

        names = [b"", *(reason.encode() for reason in reasons)]
        return _selection.list_rejected(texts, verdicts, first_line, names)
    rows = zip(verdicts, *(split_lines(bytes(text)) for text in texts), strict=True)
    table = str.maketrans(ESCAPES)
    return join_lines(
        "\t".join([str(line), reasons[verdict - 1], *(side.translate(table) for side in sides)])
        for line, (verdict, *sides) in enumerate(rows, first_line + 1)
        if verdict != KEPT
    )


def unescape(text: str) -> str:
    """A side as it was, from its cell in the listing."""
    return re.sub(r"\\[\\tr]", lambda match: UNESCAPES[match[0]], text) if "\\" in text else text


def heavy_loss(
    step: str,
    corpus: str,
    *,
    lines: int,
    counts: Mapping[str, int],
    examples: Mapping[str, Example],
    tolerated: float = USUAL_LOSS,
    how_to_split: str | None = None,
) -> str | None:
    """The warning for a step that dropped more than the `tolerated` share, or None.

    `counts` and `examples` go by reason. Outranked pairs do not count, as the user set their share.
    `how_to_split` is the advice for monolingual text, if lines are dropped for their length.
    """
    counts = {reason: count for reason, count in counts.items() if reason != OUTRANKED}
    if (dropped := sum(counts.values())) <= tolerated * lines:
        return None
    reason = max(counts, key=counts.__getitem__)
    line, texts = examples[reason]
    shown = " | ".join(f'"{shortened(text, SHOWN_CHARACTERS)}"' for text in texts)
    is_long = how_to_split and counts.get("too-long", 0) > dropped / 4
    advice = f"; to keep the sentences of long lines, {how_to_split}" if is_long else ""
    return (
        f"{step} dropped {dropped:,} of the {lines:,} lines of {corpus} ({dropped / lines:.0%}), "
        f"{counts[reason]:,} for the reason {reason}, such as line {line}: {printable(shown)}"
        + advice
    )


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"
