"""Moses' truecaser and detruecaser, from either engine."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from preproc.native import classes
from preproc.text.casing.truecase_model import parse_model
from preproc.text.lines import each_line
from preproc.text.transform import Transform, TransformSpec, unnumbered

# Stands for a tag in the kernel, which passes it on. UTF-8 never uses this byte.
TAG = b"\xff"
# The languages that have both ı and i.
DOTTED_I = ("tr", "az", "crh", "gag")
TOKEN = re.compile(r"[^\s<>]+|\S+")
TOKEN_OR_TAG = re.compile(rf"(<\S[^>]*>)|{TOKEN.pattern}")


@dataclass(frozen=True)
class TruecaserSpec(TransformSpec):
    name = "truecase"

    model: bytes  # in Moses' format
    asr: bool = False  # the input's own case means nothing

    def load(self, native: bool) -> Transform:
        if native:
            from preproc.text.casing._truecaser import Truecaser

            kernel = Truecaser(classes.rules("casing"), self.model, self.asr)
            return lambda text, first_line: _around_tags(kernel, text)
        from sacremoses import MosesTruecaser

        library = MosesTruecaser(is_asr=self.asr)
        library.model = library._casing_to_model(parse_model(self.model))
        library.split_xml = split_markup
        return each_line(lambda line: library.truecase(line, return_str=True, use_known=True))


@dataclass(frozen=True)
class DetruecaserSpec(TransformSpec):
    name = "detruecase"

    headline: bool = False
    language: str = ""

    def load(self, native: bool) -> Transform:
        capitalize = self._capitalizer(native)
        if self.language not in DOTTED_I:
            return capitalize
        # Lowercasing İ leaves a combining dot, which the capital already has.
        twice, once = "İ\u0307".encode(), "İ".encode()
        return lambda text, first_line: bytes(capitalize(text, first_line)).replace(twice, once)

    def _capitalizer(self, native: bool) -> Transform:
        if native:
            from preproc.text.casing._truecaser import Detruecaser

            return unnumbered(Detruecaser(classes.rules("casing"), self.headline, self.capital_of))
        from sacremoses import MosesDetruecaser

        library = MosesDetruecaser()

        def detruecase(line: str) -> str:
            words = zip(line.split(), library.detruecase(line, self.headline), strict=True)
            return " ".join(
                word if word == cased else self.capital_of(word[0]) + word[1:]
                for word, cased in words
            )

        return each_line(detruecase)

    def capital_of(self, letter: str) -> str:
        """A word starts in title case. Upper case would give Georgian capitals, and ԵՒ for և."""
        if letter == "i" and self.language in DOTTED_I:
            return "İ"
        return letter if letter == letter.upper() else letter.title()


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
            lines[index] = b" ".join(TAG if _holds_tag(each) else each.encode() for each in tokens)
    return b"".join(map(bytes.__add__, kernel(b"\n".join(lines)).split(TAG), [*tags, b""]))


def _holds_tag(token: str) -> bool:
    return "<" in token and token.rfind(">") >= token.index("<") + 2
