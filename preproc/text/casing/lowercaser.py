"""Python's `str.lower`, from either engine."""

from dataclasses import dataclass

from preproc.text.transform import Transform, TransformSpec, unnumbered


@dataclass(frozen=True)
class LowercaserSpec(TransformSpec):
    name = "lowercase"

    def load(self, native: bool) -> Transform:
        if not native:
            return lambda text, first_line: text.decode().lower().encode()
        from preproc.text.casing._lowercaser import Lowercaser

        return unnumbered(Lowercaser())
