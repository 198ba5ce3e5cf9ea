"""The kinds of damage, and finding the lines that may have them."""

from array import array
from functools import cache
from itertools import accumulate
from typing import Literal, get_args

from preproc.text.repair import mending

# The kinds of damage, in the order of their repair. Each has a bit, from the lowest.
Damage = Literal["mojibake", "tags", "entities", "controls", "spaces"]
DAMAGES: tuple[Damage, ...] = get_args(Damage)
MOJIBAKE, TAGS, ENTITIES, CONTROLS, SPACES = (1 << bit for bit in range(len(DAMAGES)))
# A corpus gets a warning if more than this share of its lines is in mojibake.
MOJIBAKE_SHARE = 0.05
# The code pages whose mojibake ftfy undoes. It reads a byte that a page lacks as Latin-1 does.
CODE_PAGES = "cp1252 cp1251 cp1250 cp1253 cp1254 cp1257 iso8859_2 mac_roman cp437"

# A line's number, its start and its end in the block, and the bits of the damage it may have.
Suspect = tuple[int, int, int, int]


def find_suspects(text: bytes, damages: int, squeezes: bool = False) -> list[Suspect]:
    """The lines that may have one of `damages`, which is a sum of their bits."""
    from preproc.text.repair import _suspects

    return _suspects.find_suspects(text, _symptoms(), damages, squeezes)


def suspect_all(text: bytes, damages: int, squeezes: bool = False) -> list[Suspect]:
    """The reference engine's `find_suspects`, for which every line may have every damage."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n")[:-1])]
    return [(at, starts[at], starts[at + 1] - 1, damages) for at in range(len(starts) - 1)]


def lines_in_mojibake(text: bytes) -> list[int]:
    """The indexes of the block's lines that are in mojibake."""
    suspects = find_suspects(text, MOJIBAKE)
    lines = ((at, text[start:end].decode()) for at, start, end, _ in suspects)
    return [at for at, line in lines if mending.is_mojibake(line)]


@cache
def _symptoms() -> bytes:
    """The kernel's table: a `Symptoms` struct of _suspects.pyx for each character below U+10000."""
    table = array("H", bytes(8 << 16))
    alone = {
        MOJIBAKE: mending.C1_CONTROLS,
        TAGS: "<",
        ENTITIES: "&",
        CONTROLS: mending.CONTROLS,
        SPACES: " " + mending.ODD_SPACES + mending.SET_SPACES + mending.ZERO_WIDTH_SPACE,
    }
    for damage, characters in alone.items():
        for character in characters:
            table[4 * ord(character)] |= damage
    for bit, page in enumerate(CODE_PAGES.split()):
        for byte in (*range(0x80, 0xC0), *range(0xC2, 0xF5)):
            character = bytes([byte]).decode(page, "ignore") or chr(byte)
            table[4 * ord(character) + (3 if byte < 0xC0 else 1 if byte < 0xE0 else 2)] |= 1 << bit
    # Latin-1's own control characters continue too.
    for character in mending.C1_CONTROLS:
        table[4 * ord(character) + 3] = 0xFFFF
    return table.tobytes()
