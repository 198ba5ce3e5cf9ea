"""Python's `str.lower`, and the Turkish I, from either engine."""

from dataclasses import dataclass

from preproc.portable.orthography import DOTLESS_I
from preproc.text.transform import KernelSpec, Transform, unnumbered


@dataclass(frozen=True)
class LowercaserSpec(KernelSpec):
    name = "lowercase"

    dotless_i: bool = False

    def load(self) -> Transform:
        lower = super().load()
        if not self.dotless_i:
            return lower
        return lambda text, first_line: lower(lower_turkish_i(text), first_line)

    def kernel(self) -> Transform:
        from preproc.text.casing._lowercaser import Lowercaser

        return unnumbered(Lowercaser())

    def reference(self) -> Transform:
        return unnumbered(lambda text: text.decode().lower().encode())


def has_dotless_i(language: str | None, dialect: str) -> bool:
    """Whether I lowercases to ı. sacremoses' dialect lowercases all languages alike."""
    return dialect == "unicode" and language in DOTLESS_I


def lower_turkish_i(text: bytes) -> bytes:
    for capital, small in ("İ", "i"), ("I\u0307", "i"), ("I", "ı"):
        text = text.replace(capital.encode(), small.encode())
    return text
