"""The scripts that are written without spaces between words."""

# By ISO 15924 code: the characters, marks included, that say as much as one English word.
# Fitted on the Universal Declaration of Human Rights and on the messages of free software.
CHARACTERS_PER_WORD = {
    "Hani": 1.6,
    "Yiii": 1.3,
    "Bopo": 3.5,
    "Hira": 3.5,
    "Kana": 3.5,
    "Thai": 5.5,
    "Laoo": 5.5,
    "Khmr": 6.5,
    "Mymr": 8.0,
    "Tibt": 7.0,
    "Lana": 6.0,
    "Tale": 5.0,
    "Talu": 5.0,
    "Tavt": 5.0,
    "Java": 6.0,
    "Bali": 6.0,
}
# With the codes for variants and mixtures of them.
UNSPACED = frozenset([*CHARACTERS_PER_WORD, "Hans", "Hant", "Hanb", "Jpan", "Hrkt"])


def is_unspaced(text: str) -> bool:
    """Whether these scripts make up most of the text's words."""
    import regex

    letters = len(regex.findall(r"[\p{L}\p{M}]", text))
    words = 0.0
    for script, size in CHARACTERS_PER_WORD.items():
        found = len(regex.findall(rf"(?=[\p{{L}}\p{{M}}])\p{{sc={script}}}", text))
        words, letters = words + found / size, letters - found
    return words > letters / 5
