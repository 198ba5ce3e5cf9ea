"""Whether whitespace other than U+0020 ends a token, as it does in fairseq, or belongs to one."""

import re
from collections.abc import Iterable
from typing import Literal

# In fairseq any whitespace ends a token, which loses a no-break space.
Dialect = Literal["lossless", "fairseq"]


def holds_whitespace(tokens: Iterable[bytes], *, are_subwords: bool = False) -> bool:
    """Whether splitting these tokens at any whitespace would lose text.

    ASCII whitespace, such as a tab, is no loss between words, but is one within a word that was
    cut into subwords. Tokens count as subwords if `are_subwords`, or if any has `@@` or `▁`.
    """
    text = b" ".join([*tokens, b""]).decode()
    if not re.search(r"[^\S \r]", text):
        return False
    return are_subwords or bool(re.search(r"[^\S\0-\x7f]|@@ |▁", text))
