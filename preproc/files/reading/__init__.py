"""Reading text from any input, and the settings for that. Start at `reader`."""

from dataclasses import dataclass
from typing import Literal

from preproc.portable.text_files import MAX_LINE_BYTES as MAX_LINE_BYTES


@dataclass(frozen=True)
class ReadOptions:
    # None means UTF-8, or what a byte order mark says.
    encoding: str | None = None
    on_invalid: Literal["error", "replace"] = "error"
    max_line_bytes: int = MAX_LINE_BYTES


DEFAULT_READING = ReadOptions()
