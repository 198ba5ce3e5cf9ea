"""Moses' truecaser."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from preproc.native import classes
from preproc.text.casing.truecase_model import parse_model
from preproc.text.lines import each_line
from preproc.text.transform import KernelSpec, Transform

# Stands for a tag in the kernel, which passes it on. UTF-8 never uses this byte.
TAG = b"\xff"
# Letters to swap, so that sacremoses' `str.lower` pairs I with ı and İ with i.
# The rare Latin beta, capital and small, stands in for I and ı meanwhile.
TURKISH, TRADED = "İI\ua7b4ı\ua7b5", "I\ua7b4İ\ua7b5ı"
TOKEN = re.compile(r"[^\s<>]+|\S+")
TOKEN_OR_TAG = re.compile(rf"(<\S[^>]*>)|{TOKEN.pattern}")


@dataclass(frozen=True)
class TruecaserSpec(KernelSpec):
    name = "truecase"

    model: bytes  # in Moses' format
    asr: bool = False  # whether the input's case means nothing, as after speech recognition
    dotless_i: bool = False

    def kernel(self) -> Transform:
        from preproc.text.casing._truecaser import Truecaser

        kernel = Truecaser(classes.rules("casing"), self.model, self.asr, self.dotless_i)
        return lambda text, first_line: _around_tags(kernel, text)

    def reference(self) -> Transform:
        from sacremoses import MosesTruecaser

        trade = str.maketrans(TURKISH, TRADED) if self.dotless_i else {}
        trade_back = {new: old for old, new in trade.items()}
        model = self.model.decode().translate(trade).encode()
        library = MosesTruecaser(is_asr=self.asr)
        library.model = library._casing_to_model(parse_model(model))
        library.split_xml = split_markup
        truecase = partial(library.truecase, return_str=True, use_known=True)
        return each_line(lambda line: truecase(line.translate(trade)).translate(trade_back))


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
    """Run the kernel with XML tags set aside. They are rare, as tokenizing escapes them."""
    if b"<" not in text and b">" not in text:
        return kernel(text)
    lines, tags = text.split(b"\n"), []
    for index, line in enumerate(lines):
        if b"<" in line or b">" in line:
            tokens = split_markup(line.decode())
            tags += [token.encode() for token in tokens if _holds_tag(token)]
            lines[index] = b" ".join(TAG if _holds_tag(word) else word.encode() for word in tokens)
    return b"".join(map(bytes.__add__, kernel(b"\n".join(lines)).split(TAG), [*tags, b""]))


def _holds_tag(token: str) -> bool:
    return "<" in token and token.rfind(">") >= token.index("<") + 2
