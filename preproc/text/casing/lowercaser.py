"""Python's `str.lower`, and the Turkish I, from either engine."""

from dataclasses import dataclass

from preproc.native.choice import uses_kernels
from preproc.text.transform import Transform, TransformSpec, unnumbered

# The languages that pair I with ı, and İ with i.
DOTLESS_I = ("tr", "az", "crh", "gag")


@dataclass(frozen=True)
class LowercaserSpec(TransformSpec):
    name = "lowercase"

    dotless_i: bool = False

    def load(self) -> Transform:
        kernel = None
        if uses_kernels():
            from preproc.text.casing._lowercaser import Lowercaser

            kernel = Lowercaser()

        def lower(text: bytes) -> bytes:
            text = lower_turkish_i(text) if self.dotless_i else text
            return kernel(text) if kernel else text.decode().lower().encode()

        return unnumbered(lower)


def has_dotless_i(language: str | None, dialect: str) -> bool:
    """sacremoses lowercases all languages alike."""
    return dialect == "unicode" and language in DOTLESS_I


def lower_turkish_i(text: bytes) -> bytes:
    for capital, small in ("İ", "i"), ("I\u0307", "i"), ("I", "ı"):
        text = text.replace(capital.encode(), small.encode())
    return text
