"""What all pictures share: a figure without pyplot's global state, and labels in any script."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from preproc.errors import PreprocError, import_extra
from preproc.files.writing.atomic import atomic_write
from preproc.messages import warn

import_extra("matplotlib", "train")

import matplotlib  # noqa: E402
from matplotlib import font_manager  # noqa: E402
from matplotlib.axes import Axes as Axes  # noqa: E402
from matplotlib.figure import Figure as Figure  # noqa: E402

DPI = 100
FORMATS = ("png", "svg", "pdf")
MAIN_FONT = "DejaVu Sans"
LONGEST_LABEL = 24


def save(figure: Figure, path: Path) -> None:
    """Write the figure in the format that the path's suffix names."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise PreprocError(f"cannot draw {path}; end its name in .{', .'.join(FORMATS)}")
    with atomic_write(path) as file:
        figure.savefig(file, format=kind, dpi=DPI, bbox_inches="tight")


@cache
def _characters(font_file: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(font_file).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _font_with(character: str) -> str | None:
    """The name of a regular font that has the character. MAIN_FONT is preferred."""
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda font: (font.name != MAIN_FONT, font.name)):
        # Last Resort has every character as a box, and TeX's fonts have their own encodings.
        usable = not font.name.startswith(("Last Resort", "cm")) and font.style == "normal"
        if usable and font.weight == 400 and ord(character) in _characters(font.fname):
            return font.name
    _warn_of_missing_font()
    return None


@cache  # so it warns once
def _warn_of_missing_font() -> None:
    warn(
        "no installed font has some tokens' characters, so they are drawn as code points; "
        f"install one (such as Noto), and delete the font list in {matplotlib.get_cachedir()}"
    )


def legible(tokens: Sequence[str]) -> tuple[list[str], list[str]]:
    """Labels for the tokens, and the font families that draw them.

    A character that no installed font has is spelled as its code point, and not left as a box.
    """
    fonts = {char: _font_with(char) for char in "".join(tokens) if char.isprintable()}
    spelled = (
        "".join(char if fonts.get(char) else f"[{ord(char):04X}]" for char in token)
        for token in tokens
    )
    labels = [
        text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…" for text in spelled
    ]
    return labels, [*dict.fromkeys([MAIN_FONT, *filter(None, fonts.values())])]
