from collections.abc import Sequence

def select_lines(
    text: bytes | bytearray | memoryview, marks: bytes | bytearray, wanted: int
) -> bytes: ...
def cut_column(text: bytes, column: int) -> bytes: ...
def list_rejected(
    texts: Sequence[bytes | bytearray | memoryview],
    verdicts: bytes | bytearray,
    first_line: int,
    names: list[bytes],
) -> bytes: ...
