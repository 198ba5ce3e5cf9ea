"""How pieces spell spaces and bytes, for code that reads pieces without their model."""

import re

# The character that stands for a space in a piece.
SPACE_MARK = "▁"
# A space mark in the text would be decoded as a space, so it is escaped with two of Unicode's
# noncharacters, which are meant for such use. The first of them escapes itself.
ESCAPES = {"\ufdd0": "\ufdd0\ufdd0", SPACE_MARK: "\ufdd0\ufdd1"}
_UNESCAPED = {escape: character for character, escape in ESCAPES.items()}
_ESCAPE = re.compile("|".join(_UNESCAPED))
_BYTE_PIECES = re.compile(r"(?<![^ ])(?:<0x[0-9A-F]{2}>(?: +|$))+")


def escaped(text: str) -> str:
    """The text with its own space marks replaced by `ESCAPES`."""
    return text.translate(str.maketrans(ESCAPES))


def as_byte_pieces(text: str) -> list[str]:
    return [f"<0x{byte:02X}>" for byte in text.encode()]


def join_pieces(line: str) -> str:
    """The text of a line of pieces. It starts with a space if the line starts with a mark."""

    def decoded(run: re.Match[str]) -> str:
        text = bytes.fromhex(re.sub("<0x|>", "", run[0])).decode(errors="replace")
        return re.sub("[ \n]", SPACE_MARK, text)

    text = _BYTE_PIECES.sub(decoded, line).replace(" ", "").replace(SPACE_MARK, " ")
    return _ESCAPE.sub(lambda escape: _UNESCAPED[escape[0]], text)
