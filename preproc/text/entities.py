"""The entities that Moses writes for the characters which its decoder reserves."""

# The ampersand comes first, or it would be escaped again in the others.
ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}


def escape(text: str) -> str:
    for character, entity in ESCAPES.items():
        text = text.replace(character, entity)
    return text


def unescape(text: bytes) -> bytes:
    """Undo `escape`, for a whole block."""
    # The ampersand comes last, or `&amp;lt;` would be undone twice.
    for character, entity in reversed(ESCAPES.items()) if b"&" in text else ():
        text = text.replace(entity.encode(), character.encode())
    return text
