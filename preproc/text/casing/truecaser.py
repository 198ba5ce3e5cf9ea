"""Moses' truecaser and detruecaser, from either engine."""

import re
from collections.abc import Callable

from preproc.text.casing.truecase_model import parse_model
from preproc.text.lines import each_line
from preproc.text.moses import classes

# Stands for a tag in the kernel, which passes it on. UTF-8 never uses this byte.
TAG = b"\xff"
TOKEN = re.compile(r"[^\s<>]+|\S+")
TOKEN_OR_TAG = re.compile(rf"(<\S[^>]*>)|{TOKEN.pattern}")


def load_truecaser(model: bytes, asr: bool, native: bool) -> Callable[[bytes], bytes]:
    if native:
        from preproc.text.casing._truecaser import Truecaser

        kernel = Truecaser(classes.rules("casing"), model, asr)
        return lambda text: _around_tags(kernel, text)
    from sacremoses import MosesTruecaser

    library = MosesTruecaser(is_asr=asr)
    library.model = library._casing_to_model(parse_model(model))
    library.split_xml = split_markup
    return each_line(lambda line: library.truecase(line, return_str=True, use_known=True))


def load_detruecaser(headline: bool, native: bool) -> Callable[[bytes], bytes]:
    if native:
        from preproc.text.casing._truecaser import Detruecaser

        return Detruecaser(classes.rules("casing"), headline)
    from sacremoses import MosesDetruecaser

    library = MosesDetruecaser()
    return each_line(lambda line: library.detruecase(line, headline, return_str=True))


def split_markup(line: str) -> list[str]:
    """The tokens and XML tags that sacremoses finds, in linear time."""
    spans: list[tuple[int, int]] = []
    at, last_close = 0, line.rfind(">")
    # After the last `>`, each `<` would search the rest of the line in vain.
    while match := (TOKEN_OR_TAG if at < last_close else TOKEN).search(line, at):
        start, end = match.span()
        if match.lastindex and spans and start == at and line[at - 1] == "|":  # a factor
            start = spans.pop()[0]
            while line.startswith("|", end):
                end += 1
        spans.append((start, end))
        at = end
    return [line[start:end] for start, end in spans]


def _around_tags(kernel: Callable[[bytes], bytes], text: bytes) -> bytes:
    """Tokenized text has its angle brackets escaped, so the kernel need not know them."""
    if b"<" not in text and b">" not in text:
        return kernel(text)
    lines, tags = text.split(b"\n"), []
    for index, line in enumerate(lines):
        if b"<" in line or b">" in line:
            tokens = split_markup(line.decode())
            tags += [token.encode() for token in tokens if _holds_tag(token)]
            lines[index] = b" ".join(TAG if _holds_tag(each) else each.encode() for each in tokens)
    return b"".join(map(bytes.__add__, kernel(b"\n".join(lines)).split(TAG), [*tags, b""]))


def _holds_tag(token: str) -> bool:
    return "<" in token and token.rfind(">") >= token.index("<") + 2
