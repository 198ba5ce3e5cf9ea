"""The `repair` transform: a kernel finds suspect lines, and mending.py repairs each."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from typing import Literal, get_args

from preproc.native.choice import uses_kernels
from preproc.text.repair import mending
from preproc.text.transform import Tally, Transform, TransformSpec

# The kinds of damage, in the order of their repair. Each has a bit, from the lowest.
Damage = Literal["mojibake", "tags", "entities", "controls", "spaces"]
DAMAGES: tuple[Damage, ...] = get_args(Damage)
MOJIBAKE, TAGS, ENTITIES, CONTROLS, SPACES = (1 << bit for bit in range(len(DAMAGES)))
# A corpus gets a warning if more than this share of its lines is in mojibake.
MOJIBAKE_SHARE = 0.05
# The tally's key for all changed lines. Its other keys are the kinds of damage.
REPAIRED = "repaired"
# The code pages whose mojibake ftfy undoes. It reads a byte that a page lacks as Latin-1 does.
CODE_PAGES = "cp1252 cp1251 cp1250 cp1253 cp1254 cp1257 iso8859_2 mac_roman cp437"

# A line's number, its start and its end in the block, and the bits of the damage it may have.
Suspect = tuple[int, int, int, int]


@dataclass(frozen=True)
class RepairSpec(TransformSpec):
    name = "repair"

    # The kinds of damage to leave as they are.
    skip: tuple[Damage, ...] = ()
    # Whether every run of spaces of any kind becomes one plain space.
    squeeze_spaces: bool = False

    def load(self) -> Transform:
        return self.load_tallying(Tally())

    def load_tallying(self, tally: Tally) -> Transform:
        repairs: dict[Damage, Callable[[str], str]] = {
            "mojibake": mending.mend_mojibake,
            "tags": mending.mend_tags,
            "entities": mending.mend_entities,
            "controls": mending.mend_controls,
            "spaces": partial(mending.mend_spaces, squeezes=self.squeeze_spaces),
        }
        bits = {damage: 1 << at for at, damage in enumerate(DAMAGES) if damage not in self.skip}
        tally.update(dict.fromkeys([REPAIRED, *bits], 0))
        find = find_suspects if uses_kernels() else _suspect_all

        def mend(line: str, doubts: int) -> str:
            """The repaired line. `doubts` has the bits of the damage that it may have."""
            mended: set[str] = set()
            # A second round, as entities such as `&Atilde;&copy;` may spell out mojibake.
            for damage in [*bits, *(kind for kind in bits if kind not in ("tags", "entities"))]:
                # One repair may bring any other damage to light.
                if (mended or doubts & bits[damage]) and (result := repairs[damage](line)) != line:
                    line = result
                    mended |= {REPAIRED, damage}
            tally.update(mended)
            return line

        def repair(text: bytes, first_line: int) -> bytes:
            pieces: list[bytes] = []
            done = 0
            for _, start, end, doubts in find(text, sum(bits.values()), self.squeeze_spaces):
                pieces += text[done:start], mend(text[start:end].decode(), doubts).encode()
                done = end
            return b"".join([*pieces, text[done:]])

        return repair


def find_suspects(text: bytes, damages: int, squeezes: bool = False) -> list[Suspect]:
    """The lines that may have one of `damages`, which is a sum of their bits.

    With `squeezes`, a double space or one at a line's end counts as damage too.
    """
    from preproc.text.repair import _suspects

    return _suspects.find_suspects(text, _symptoms(), damages, squeezes)


def _suspect_all(text: bytes, damages: int, squeezes: bool = False) -> list[Suspect]:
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
    # The table has four uint16 for each character. These characters are symptoms by themselves.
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
    # Mojibake shows UTF-8's first and continuing bytes as the characters of a code page.
    for bit, page in enumerate(CODE_PAGES.split()):
        for byte in (*range(0x80, 0xC0), *range(0xC2, 0xF5)):
            character = bytes([byte]).decode(page, "ignore") or chr(byte)
            table[4 * ord(character) + (3 if byte < 0xC0 else 1 if byte < 0xE0 else 2)] |= 1 << bit
    # In every page, a C1 control character may stand for a continuing byte.
    for character in mending.C1_CONTROLS:
        table[4 * ord(character) + 3] = 0xFFFF
    return table.tobytes()
