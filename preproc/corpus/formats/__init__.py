"""The formats of corpora. A format's module is imported when a corpus needs it."""

import importlib
from typing import TYPE_CHECKING

from preproc.files.compression import plain_suffix

if TYPE_CHECKING:
    from preproc.corpus.formats.interface import Format

LANGUAGE_SLOT = "{lang}"
# Each format's class, and the suffixes that stand for it.
FORMATS = {
    "text": ("text.PlainText", ()),
    "tsv": ("tsv.Tsv", ("tsv",)),
    "csv": ("csv.Csv", ("csv",)),
    "jsonl": ("jsonl.JsonLines", ("jsonl", "ndjson", "json")),
    "parquet": ("parquet.Parquet", ("parquet",)),
    "tmx": ("tmx.Tmx", ("tmx",)),
    "xliff": ("xliff.Xliff", ("xlf", "xliff", "sdlxliff", "mqxliff", "mxliff")),
    "sgml": ("sgml.Sgml", ("sgm", "sgml")),
    "xml": ("xml.WmtXml", ("xml",)),
}


def format_named(name: str) -> "Format":
    """Import and return a format. One that lacks its optional dependency raises."""
    module, _, kind = FORMATS[name][0].partition(".")
    format: Format = getattr(importlib.import_module(f"{__name__}.{module}"), kind)()
    return format


def format_by_suffix(path: str) -> str:
    """The name of the file's format, compressed or not. An unknown suffix means `text`."""
    suffix = plain_suffix(path).lower()
    return next((name for name, (_, suffixes) in FORMATS.items() if suffix in suffixes), "text")
