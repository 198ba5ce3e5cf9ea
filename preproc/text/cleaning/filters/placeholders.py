"""The filter on pairs whose sides have different placeholders or tags."""

import re
from collections import Counter
from itertools import count

from preproc.portable.matching.placeholders import CHOICES, LOCAL_DIGITS, SIGNS, find_placeholders
from preproc.text.cleaning.filter import KEPT, Filter, Pairs
from preproc.text.cleaning.options import drop_if
from preproc.text.lines import split_lines
from preproc.text.selection import select_lines

# A line without any of these has no placeholder and no tag.
HINTS = frozenset(hint.encode() for hint in (*SIGNS, "<", "&lt;"))
# A tokenizer puts spaces around each sign, so no line that has this was split by one.
ATTACHED_SIGN = re.compile(rf"[{SIGNS}](?:[^ ]|(?<=[^ ].))")
# The punctuation within placeholders, with the spaces that a tokenizer has put around it.
SPLIT_MARK = r""" ?(?:@-@|[%${}()\[\]<>_.,:!*#+=@|"-]) ?"""
NOT_LATIN = r"[^\W\x00-\u02ff\u1e00-\u1eff]"
# A tag, tokenized or not: the slash that closes it, its name, and what follows the name.
TAG = r"< ?(/?) ?([A-Za-z0-9_]++(?: ?: ?[A-Za-z]++)?+)( ?/ ?|[ -][^<>]*+|)>"
ATTRIBUTE_OR_SLASH = r" [\w-]++ ?=| ?/ ?$"
# What ICU's or Fluent's placeholder prints: `$n` in { NUMBER($n) }, `-a` in { -a(case: "gen") }.
ARGUMENT = r"\{ *+(?:[A-Z]++ *+\( *+)?([$-]?[\w.]++(?:-[\w.]++)*+) *+(?:[(),]|->)"
LOCALE_FLAG = rf"(?<=[%$]){LOCAL_DIGITS}"
# The kinds of match that print no argument, and those that print the next one.
SYNTAX = "branch", "end", "literal", "percent"
UNNUMBERED = "unnumbered", "before_word", "after_number"
# Each placeholder that a side seems to lack costs a search, so no more than these are looked for.
MOST_DOUBTFUL = 20


class PlaceholderFilter(Filter):
    options = (
        drop_if(
            "match_placeholders",
            reason="placeholders",
            help="Drop a pair whose placeholders, such as %s or {name}, or whose tags disagree.",
        ),
    )
    needs_pairs = True

    def judge(self, pairs: Pairs) -> None:
        # Here, since every start of `clean` imports the filters.
        from preproc.text.cleaning.undoing import as_written
        from preproc.text.protection.prefilter import lines_with

        hinted = {line for side in pairs.sides for line in lines_with(side, HINTS)}
        suspects = sorted(line for line in hinted if pairs.verdicts[line] == KEPT)
        marks = bytearray(len(pairs.verdicts))
        for line in suspects:
            marks[line] = 1
        sides = (split_lines(as_written(select_lines(side, marks, 1))) for side in pairs.sides)
        rows = zip(suspects, *sides, strict=True)
        pairs.drop("placeholders", [line for line, *pair in rows if _disagree(*pair)])


def _disagree(source: str, target: str) -> bool:
    first = _Arguments(source, _is_split(source, target))
    second = _Arguments(target, _is_split(target, source))
    if "<" in source or "<" in target:
        tags = _tags(source), _tags(target)
        # Each branch of a choice may repeat a tag, and languages differ in their branches.
        compared = set if first.choosing or second.choosing else Counter
        if compared(tags[0]) != compared(tags[1]):
            return True
    if first.equals(second):
        return False
    for start in "%{":
        if first.has_numbered(start) or second.has_numbered(start):
            first.number(start)
            second.number(start)
    return first.lacks(second) or second.lacks(first)


def _tags(line: str) -> list[str]:
    """Each tag, as `b` or `/b`. A word in brackets that nothing closes, as <Unknown>, is text."""
    found = [(slash, name.replace(" ", ""), rest) for slash, name, rest in re.findall(TAG, line)]
    certain = {name for slash, name, rest in found if slash or re.match(ATTRIBUTE_OR_SLASH, rest)}
    tags = [slash + name for slash, name, _ in found if name in certain and name != "br"]
    # A translation may need more or fewer lines.
    return tags + ["br"] * any(name == "br" for _, name, _ in found)


def _is_split(line: str, other: str) -> bool:
    """Whether to read `% s` in the line as a tokenized `%s`, and not as a translator's slip.

    Both sides are tokenized or neither is, except that a script other than Latin may be left raw.
    """
    if ATTACHED_SIGN.search(line):
        return False
    return not ATTACHED_SIGN.search(other) or bool(re.search(NOT_LATIN, other))


class _Arguments:
    """The arguments that the placeholders of one side stand for."""

    def __init__(self, line: str, is_split: bool) -> None:
        if is_split:
            line = re.sub(SPLIT_MARK, lambda mark: mark[0].strip().replace("@-@", "-"), line)
        self.line, self.is_split = line, is_split
        # The arguments with a name or a number. A translation may print one more or less often.
        self.named: set[str] = set()
        # Each %s or {} takes the next argument, so a repeat counts.
        self.unnumbered: list[str] = []
        # The arguments that choose a branch.
        self.choosing: set[str] = set()
        counted = ""  # the argument that ICU's # prints
        for match in find_placeholders(line):
            kind, text = match.lastgroup, re.sub(LOCALE_FLAG, "", match[0])
            if kind in SYNTAX or (is_split and _may_be_prose(match)):
                continue
            if text == "%m" or text.endswith("$m"):  # the last error, which is no argument
                self.named.add("%m")
            elif kind in UNNUMBERED or text.startswith(("{}", "{:", "{!")):
                self.unnumbered.append(text)
            elif kind in CHOICES:
                self.choosing.add(_key(text))
                counted = _key(text) if kind == "plural" else counted
            else:
                self.named.add(counted if kind == "number" else _key(text))

    def equals(self, other: "_Arguments") -> bool:
        is_alike = self.named == other.named and self.choosing == other.choosing
        return is_alike and self.unnumbered == other.unnumbered

    def has_numbered(self, start: str) -> bool:
        """Whether the side has a `%1$s`, or for the `start` "{", a `{0}`."""
        return any(key[0] == start and re.match(r"%\d+\$|\{\d", key) for key in self.named)

    def number(self, start: str) -> None:
        """Turn `%s %.*f` into `%1$s %3$.*2$f`, or for the `start` "{", `{} {}` into `{0} {1}`."""
        positions = map("{}$".format, count(1)) if start == "%" else map(str, count())
        for text in self.unnumbered:
            if text[0] == start:
                rest = re.sub(r"\*", lambda star: "*" + next(positions), text[1:])
                self.named.add(start + next(positions) + rest)
        self.unnumbered = [text for text in self.unnumbered if text[0] != start]

    def lacks(self, other: "_Arguments") -> bool:
        """Whether `other` has an argument that this side does not."""
        # A language without plural forms needs no choice, and one with genders may add its own.
        if self.choosing and other.choosing and not other.choosing & (self.choosing | self.named):
            return True
        needed = Counter([*other.named, *other.unnumbered])
        missing = needed - Counter([*self.named, *self.unnumbered])
        return len(missing) > MOST_DOUBTFUL or not all(
            self._spells(text, needed[text]) for text in missing
        )

    def _spells(self, text: str, times: int) -> bool:
        """Whether the line has the text, if only where it passed for prose, as in `5%sx`."""
        line = self.line.replace("%%", "")
        if self.is_split:  # truecasing may have changed the S of `% S`
            line, text = line.lower(), text.lower()
        if text.startswith(("${", "%{")):  # `${price}` may become `{price} $`
            return text[0] in line and text[1:] in line
        if re.fullmatch("%[1-9]", text) and re.search(rf"(?<![\d.,]){text[1]} ?%", line):
            return True  # Turkish writes 1% as %1
        return line.count(text) >= times


def _may_be_prose(match: re.Match[str]) -> bool:
    """Whether a match in a closed-up line may come from `50 % s` or `the % share`."""
    line, (start, end) = match.string, match.span()
    is_word = match.lastgroup == "before_word" and line[end : end + 1].islower()
    return line[start] == "%" and (is_word or line[start - 1 : start].isdigit())


def _key(text: str) -> str:
    """A placeholder without what a translator may change: spaces, formats and grammatical cases."""
    if argument := re.match(ARGUMENT, text):
        return f"{{{argument[1]}}}"
    return text.upper() if text[0] == text[-1] == "$" else text.replace(" ", "")
