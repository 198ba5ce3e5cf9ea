"""The normalizer's rules in each dialect.

_normalizer.pyx shows a rule only a run of the characters that sacremoses' rules name, with single
digits. Any other neighbour looks like the letter x, so a rule must not tell it from one.
"""

from collections.abc import Sequence

from preproc.native import classes

# A pattern, its result, and a literal that every match holds.
Rule = Sequence[str]

# Lookarounds that match at the edges of a word.
WORD_START = r'(?<![^\s("“„«—])'
WORD_END = r'(?![^\s).,:;!?"”»—…])'
# Digits that sacremoses' CJK rules would part as `3. 5`, or join as `1,2`.
WIDE_NUMBERS = (r"(?<=\d)．(?=\d)", ".", "．"), (r"(?<=\d)、(?=\d)", ", ", "、")


def _sacremoses(*groups: str) -> list[Rule]:
    """The rules in these lists of sacremoses' `MosesPunctNormalizer`."""
    known = classes.rules("normalizer")
    return [rule for group in groups for rule in known[group]]


def rules_for(
    language: str, dialect: str, *, wide: bool, quote_commas: bool, numbers: bool
) -> list[Rule]:
    """All rules, in order. With `wide`, CJK punctuation first becomes ASCII."""
    rules = _sacremoses("REPLACE_UNICODE_PUNCTUATION") if wide else []
    if dialect == "unicode":
        rules = [*(WIDE_NUMBERS if wide else ()), *rules, *_unicode_rules(language)]
    else:
        rules += _sacremoses(
            "EXTRA_WHITESPACE",
            "NORMALIZE_UNICODE_IF_NOT_PENN",
            "NORMALIZE_UNICODE",
            "FRENCH_QUOTES",
            "HANDLE_PSEUDO_SPACES",
        )
    if quote_commas and language in ("en", "de", "es", "fr"):
        group = "EN" if language == "en" else "DE_ES_FR"
        rules += _sacremoses(f"{group}_QUOTATION_FOLLOWED_BY_COMMA")
    if numbers:
        has_comma = language in ("de", "es", "cs", "cz", "fr")
        rules += _sacremoses("DE_ES_CZ_CS_FR" if has_comma else "OTHER")
    return rules


def _unicode_rules(language: str) -> list[Rule]:
    """Moses' rules, as far as they part no word, join no two, and leave numbers as written."""
    squeeze = "  +", " ", "  "
    rules: list[Rule] = [("\r", " ", "\r"), squeeze]
    # A doubled mark is a quote only at one edge of a word: not in d''o, nor in x = ''.
    for mark in "`'‘’´":
        pair = f"(?<!{mark}){mark}{mark}(?!{mark})"
        opens, closes = rf"{WORD_START}{pair}(?=[^\s),;])", rf"(?<=[^\s(]){pair}{WORD_END}"
        rules.append((f"{opens}|{closes}", '"', mark * 2))
    # Elsewhere a backtick is code, or the Armenian comma.
    rules.append((f"(?!{WORD_START})(?<!`)`(?!`|{WORD_END})", "'", "`"))
    # French sets spaces inside guillemets, and before ? ! : ; too. A no-break one is always meant.
    inner = "[ \xa0\u202f\u2009]" if language == "fr" else "[\xa0\u202f]"
    rules.append((rf"(?:{WORD_START}|(?<=['’]))«{inner}+", "«", "«"))
    rules.append((f"(?<!{inner}){inner}++»{WORD_END}", "»", "»"))
    if language != "fr":  # but not in the score 3 : 1, nor in a smiley
        rules += [(rf"(?<=\S) {mark}(?!\S| \d)", mark, f" {mark}") for mark in ":;"]
    plain = {text: text.replace("\xa0", " ") for text in ("nº\xa0", "\xa0ºC", "\xa0cm", ",\xa0")}
    straight = dict.fromkeys("„“”«»", '"') | dict.fromkeys("‘’‚´", "'") | {"–": "-"}
    return [
        *rules,
        *((mark, result, mark) for mark, result in (straight | plain).items()),
        # Chinese and Japanese double their dash and their ellipsis.
        ("(?<!—)—(?=[).,:;!?])", " -", "—"),
        ("(?<!—)—(?!—)", " - ", "—"),
        ("(?<!…)…(?!…)", "...", "…"),
        squeeze,
        (r"(?<![:;])\( ", "(", "( "),
        (r"(?<![:;]) \)", ")", " )"),
        (rf"\) (?=[{'.,' if language == 'fr' else '.,!?'}](?!\S))", ")", ") "),
    ]
