"""What a placeholder looks like: the part of a program's message that is filled in at run time.

No repeat in these patterns passes the sign that could start another match, so a search is linear.
An empty named group at the end of an alternative tells `find_placeholders` what matched.
"""

import re
from collections.abc import Iterator
from functools import cache

# Every placeholder holds one of these.
SIGNS = "%{$"

LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f"
HEX = "[0-9A-Fa-f]"
STAR = r"\*(?:[1-9]\$)?"
# The flags that a translator may add, for the locale's digits or their grouping.
LOCAL_DIGITS = r"(?:[I',](?=[.0-9]{0,4}l{0,2}[diuf]))"
# printf's flags, width, precision, length and conversion. A space is no flag, as in "50% of", and
# a hyphen needs a width, as in the Hungarian "5 %-os".
FORMAT = (
    rf"{LOCAL_DIGITS}?"
    rf"(?:[-+#0']{{0,3}}(?:[1-9][0-9]{{0,2}}|{STAR}|(?=\.))|[+#0']{{0,2}})"
    rf"(?:\.(?:[0-9]{{1,3}}|{STAR}))?"
    r"(?:(?:hh?|ll?|[Lqjzt]|I64)?[diuoxXeEfgGcsSpr@]|<PRI[A-Za-z0-9]++>)"
)
# The ASCII of a URL, as in %2F, %20d or a%3d. Alone, %3d and %20s are printf's.
URL_ESCAPE = rf"[2-7][A-F]|2[0-9][a-rt-z]|(?<=[A-Za-z0-9/]%)[2-7]{HEX}"
AFTER_PERCENT = (
    "%(?P<percent>)",
    # A character of a URL, in UTF-8
    rf"[C-Fc-f]{HEX}(?:%[89ABab]{HEX}){{1,3}}(?P<escape>)",
    # Apple's %#@files@
    r"(?:[1-9]\$)?#@[A-Za-z0-9_]++@",
    # %1$s, %(name)s, Ruby's %<name>s
    rf"(?:[1-9][0-9]?\$|\([^\W\d][\w.-]*+\)|<[a-z_]++>){FORMAT}",
    r"[1-9]\$[A-Za-z]",
    # %count%
    r"(?<!\d%)[A-Za-z][A-Za-z0-9_]{2,}+%(?![A-Za-z0-9%(.])",
    # %5.2f, and any single letter, such as glibc's %m, Go's %v and strftime's %Y
    rf"(?<!\d%)(?!{URL_ESCAPE})(?:{FORMAT}|[A-Za-z])(?![{LATIN}0-9])(?P<unnumbered>)",
    # %dpx, but not "20 %de" or "5 %ige"
    r"(?<!\d%)(?<!\d %)"
    rf"(?=[sSdu@]|ix%|p[A-Z]|0[1-9]|[#*]|-?[0-9]?[.lz]|-[0-9]){FORMAT}(?P<before_word>)",
    # 0%d, but not "20%d'entre"
    rf"[sSd@](?![{LATIN}'\u2019])(?P<after_number>)",
    # Qt's, but not the Turkish %50 or %1,5
    r"L?1(?![.,]?[0-9])",
    rf"(?!{URL_ESCAPE})L?[2-9](?![.,]?[0-9])(?P<needs_first>)",
)

NAME = r"[A-Za-z0-9_][A-Za-z0-9_.]*+(?:-[A-Za-z0-9_.]++)*+"
# Fluent's $variable, -term(case: "gen"), message.attribute or FUNCTION($n)
EXPRESSION = rf"[$-]?{NAME}(?: *+\([^(){{}}]*+\))?"
ICU_TYPE = "number|date|time|spellout|ordinal|duration"
ICU_BRANCH = r"=?[\w.-]++ *+\{"
FLUENT_VARIANT = r"\*?\[ *+[\w.-]++ *+\]"
AFTER_BRACE = (
    # {{name}}, {{ name | filter }}, {{{name}}}
    rf"\{{ *+(?:- *+|[.$])?{NAME} *+(?:[,|][^{{}}]*+)?\}}\}}",
    rf"\{{\{{ *+{NAME} *+\}}\}}\}}",
    # Python's and .NET's {}, {0:N2}, {0,-8}, {name!r}
    rf"(?:{NAME}(?:\[\w++\])?(?:, ?-?[0-9]{{1,3}}(?=:)|,-[0-9]{{1,3}})?)?"
    r"(?:![rsa])?(?::[^{} ][^{}]*+)?\}",
    rf" *+{NAME} *+, *+(?:{ICU_TYPE}) *+(?:,[^{{}}]*+)?\}}",
    rf" *+{EXPRESSION} *+\}}",
    r' *+"(?:[^"\\]|\\.){0,40}+" *+\}(?P<literal>)',
    # The start of a choice, up to the text of its first branch
    rf" *+{NAME} *+, *+(?:plural|selectordinal) *+, *+(?:offset: *+[0-9]++ *+)?{ICU_BRANCH}"
    "(?P<plural>)",
    rf" *+{NAME} *+, *+select *+, *+{ICU_BRANCH}(?P<select>)",
    rf" *+{EXPRESSION} *+-> *+{FLUENT_VARIANT}(?P<selector>)",
)
AFTER_DOLLAR = r"(?<!\d\$)(?:[A-Z]|[A-Za-z][A-Za-z0-9_]++)\$(?![0-9])"

# Case counts, also among protected patterns, which otherwise ignore it.
PATTERN = (
    rf"(?-i:%(?:{'|'.join(AFTER_PERCENT)}|\{{{NAME}\}})"
    rf"|\{{(?:{'|'.join(AFTER_BRACE)})"
    rf"|\$(?:{AFTER_DOLLAR}|\{{{NAME}\}}))"
)

ICU_SYNTAX = rf"\}} *+(?:{ICU_BRANCH}(?P<branch>)|\}}(?P<end>))"
# What else is a placeholder within each kind of choice. The text of the branches is not.
CHOICES = {
    "plural": f"{ICU_SYNTAX}|#(?P<number>)",
    "select": ICU_SYNTAX,
    "selector": rf"{FLUENT_VARIANT}(?P<branch>)|\}}(?P<end>)",
}


def finds_placeholders(pattern: str) -> bool:
    """Whether this is PATTERN, as any release has stored it in a pipeline."""
    return "(?P<needs_first>)" in pattern


def find_placeholders(line: str, pattern: str = PATTERN) -> Iterator[re.Match[str]]:
    """The placeholders of a line, from left to right.

    `{n, plural, one {a file} other {# files}}` has `{n, plural, one {`, `} other {`, `#` and `}}`.
    """
    open_choices, at = [""], 0
    # Without a %1, a %5 is more likely a percentage as Turkish writes it.
    has_first = "%1" in line or "%L1" in line
    while match := _compiled(pattern, open_choices[-1]).search(line, at):
        kind, at = match.lastgroup, match.end()
        if kind == "end":
            open_choices.pop()
        elif kind in CHOICES:
            is_in_plural = kind == "select" and open_choices[-1] == "plural"
            open_choices.append("plural" if is_in_plural else kind)
        if kind != "escape" and (has_first or kind != "needs_first"):
            yield match


@cache
def _compiled(pattern: str, choice: str = "") -> re.Pattern[str]:
    return re.compile(f"{pattern}|{CHOICES[choice]}" if choice else pattern)
