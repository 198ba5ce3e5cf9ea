"""The marks that may end a sentence, in any script, and the patterns that find them."""

import regex

# What may lie between sentences. No-break and zero-width spaces are part of the text.
SPACES = (
    " \t\n\v\f\r\x85\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a"
    "\u2028\u2029\u205f\u3000"
)
NO_BREAK = "\xa0\u2007\u202f"

PERIODS = ".．․﹒"
# The stops that are also found within sentences.
AMBIGUOUS = PERIODS + "…!?‼⁇⁈⁉‽\u037e"
TIBETAN_SHAD = "།"
KHMER_ETCETERA = "។ល។"
URDU_STOP = "۔"
# Unicode counts the Burmese comma, but neither Tibetan's stops nor a Bengali danda's look-alike.
STOP = rf"[\p{{Sentence_Terminal}}{AMBIGUOUS}{TIBETAN_SHAD}༎৷--၊]"
# What people type for the stops of Greek, Armenian, Ethiopic and the Indic scripts.
STAND_INS = ";:|፡"
INDIC = "\u0900-\u0b7f"  # from Devanagari to Oriya
HAS_STAND_INS = rf"[\p{{Greek}}\p{{Armenian}}\p{{Ethiopic}}{INDIC}]"

# A run of stops, the `closers` that belong to their sentence, and the `gap` before the next one.
# Nothing can fail after the first stop, so no run is read twice.
ENDING = regex.compile(
    rf"""
    [{STOP}{STAND_INS}]
    (?:
        (?<=[{AMBIGUOUS}]) (?![a-zA-Z\d]) (?<![(\[].)
      | (?<=[{STOP}--[{AMBIGUOUS}]])
      | (?<=\p{{Greek}}{{2}}[»)]?;) | (?<=;) (?=\ «?\p{{Greek}}{{2}})
      | (?<=\p{{Armenian}}[»)]?:) | (?<=:) (?=\ «?\p{{Armenian}})
      | (?<=፡)፡ | (?<=\p{{Ethiopic}}\W?:):
      | (?<=[{INDIC}]\ ?\|)
    )
    (?: {STOP} | \| | \ \.(?!\w) | \ {TIBETAN_SHAD} | (?<=។)ល។ )*+
    (?P<closers>
        (?: [\p{{Pe}}\p{{Pf}}\p{{Cf}}{NO_BREAK}] | </\w+> | \[\d+\] | {STOP}
          | [\p{{Pi}}"'＂]++ (?![\w{NO_BREAK}])  # these quotes open in some languages
          | \ [\p{{Pe}}\p{{Pf}}] (?!\w)
          | \ ?[\p{{Emoji_Presentation}}❤\ufe0f]
        )*+
    )
    (?P<gap> [{SPACES}]*+ )
    """,
    regex.VERBOSE | regex.VERSION1,
)

# No sentence ends within these brackets, if both are this near to the stop.
BRACKETS = [("(（", ")）", 200), ("「『《", "」』》", 60), ("<", ">", 200)]
QUOTES = '"“”„«»'
# Matches at a stop between such brackets, or in a short quotation with small letters on both sides,
# unless the stop follows their last word. Neither `:( ` nor `<3` opens a bracket.
IS_ENCLOSED = regex.compile(
    "".join(
        rf"(?=[^{left}{right}]{{0,{reach}}}+[{right}])(?=[^{right}\w]*+\w)"
        rf"(?<=[{left}](?! |(?<=<)\d)[^{left}{right}]{{0,{reach}}}+)|"
        for left, right, reach in BRACKETS
    )
    + rf"(?=[^{QUOTES}]{{0,40}}+[{QUOTES}] \p{{Ll}})(?=[^{QUOTES}\w]*+\w)"
    rf"(?<=\p{{Ll}} [{QUOTES}](?! )[^{QUOTES}]{{0,40}}+)"
)
