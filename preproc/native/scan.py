"""Counting lines and checking UTF-8: compiled, or in Python where there was no compiler."""

from preproc.errors import PreprocError

__all__ = ["COMPILED", "count_lines", "end_of_lines", "is_utf8", "require_kernels"]

try:
    from preproc.native._scan import count_lines, end_of_lines, is_utf8

    # The kernels are built all or none, so this one speaks for the rest.
    COMPILED = True
except ModuleNotFoundError:
    COMPILED = False

    def is_utf8(text: bytes) -> bool:
        try:
            text.decode()
        except UnicodeDecodeError:
            return False
        return True

    def count_lines(text: bytes | bytearray, size: int = -1) -> int:
        """The number of LFs in the first `size` bytes, or by default in all."""
        return text.count(b"\n", 0, len(text) if size < 0 else size)

    def end_of_lines(text: bytes | bytearray, lines: int) -> int:
        """The offset after the first `lines` lines."""
        end = 0
        for _ in range(lines):
            end = text.find(b"\n", end) + 1 or len(text)
        return end


def require_kernels(feature: str) -> None:
    """Raise if the kernels were not compiled, naming a feature that cannot do without them."""
    if not COMPILED:
        raise PreprocError(
            f"{feature} cannot run, as preproc was installed without a C compiler; "
            "install a compiler, then preproc again"
        )
