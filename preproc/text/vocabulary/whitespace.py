"""Whether whitespace other than U+0020 ends a token, as it does in fairseq, or belongs to one."""

import re
from collections.abc import Iterable
from typing import Literal

# In fairseq any whitespace ends a token, which loses a no-break space.
Dialect = Literal["lossless", "fairseq"]


def holds_whitespace(tokens: Iterable[bytes], *, are_subwords: bool = False) -> bool:
    """Whether splitting these tokens at any whitespace would lose text.

    A tab between words is as good as a space. Between subwords, it is part of a word. Subwords
    are also recognized by their marks.
    """
    text = b" ".join([*tokens, b""]).decode()
    if not re.search(r"[^\S \r]", text):
        return False
    return are_subwords or bool(re.search(r"[^\S\0-\x7f]|@@ |▁", text))
