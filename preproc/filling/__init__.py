"""Translating a file in its own format, with no knowledge of models. Start at `interface`."""

from preproc.corpus.formats import FORMATS

PLAIN_TEXT = "text"
# The suffixes of each kind of file. The module or package of the kind's name has its `fill`.
FILLED_FORMATS = {
    "xliff": FORMATS["xliff"][1],
    "po": FORMATS["po"][1],
    "srt": ("srt",),
    "vtt": ("vtt",),
}
