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
