"""The transform that repairs the lines which `find_suspects` flags, and counts what it changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from preproc.native.choice import uses_kernels
from preproc.text.repair import mending
from preproc.text.repair.suspects import DAMAGES, Damage, find_suspects, suspect_all
from preproc.text.transform import Tally, Transform, TransformSpec

# The tally's key for all changed lines. Its other keys are the kinds of damage.
REPAIRED = "repaired"


@dataclass(frozen=True)
class RepairSpec(TransformSpec):
    name = "repair"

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
        find = find_suspects if uses_kernels() else suspect_all

        def mend(line: str, doubts: int) -> str:
            """`doubts` has the bits of the damage that the line may have."""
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
