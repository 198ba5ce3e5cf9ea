"""Python's `str.lower`, from either engine."""

from collections.abc import Callable


def load_lowercaser(native: bool) -> Callable[[bytes], bytes]:
    if not native:
        return lambda text: text.decode().lower().encode()
    from preproc.text.casing._lowercaser import Lowercaser

    return Lowercaser()
