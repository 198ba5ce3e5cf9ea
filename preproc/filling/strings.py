"""Translating a program's strings, whose line breaks, columns and code must stay in place."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from preproc.filling.accelerators import Accelerators, with_accelerator
from preproc.filling.interface import Translate
from preproc.filling.wrapping import find_copied, share_out, unwrapped, without_code
from preproc.portable.matching.matcher import BARRIER

# What lays a string out: its outer spaces, its control characters, and the gaps between columns.
GAP = re.compile(r"(\A[\s\0-\x1f]++|[\s\0-\x1f]{2,}+|[\0-\x1f\x85\u2028\u2029]|\s\Z)")
ONE_LINE_BREAK = re.compile(r" ?\r?\n[ \t]*+")
STOPS = (*".!?:;。！？：",)
SENTENCE_END = re.compile(r"[.!?](?!\S)")
# The start of a line that continues no sentence: a bullet, a number, an option or `name:`.
ITEM = re.compile(r"[-*•+]|\w{1,2}[.)] |[^\s:]++:(?!\S)")
OPTION = re.compile(r"--?[A-Za-z]")
# A line of this length was wrapped, whatever the next one starts with.
FULL_LINE = 55
# How far a line's end moves to reach a clause's end, as a share of the line.
PULL = 0.08

# Code that a model would spell anew: an option, an escape or a name with underscores.
CODE = (
    r"(?<![^\s\[(|,'\"`‘“])--?[A-Za-z][\w-]*+(?:=[A-Z][A-Z\d_]*+\b)?|\$[A-Za-z]\b(?!\$)|\\[a-z]\b"
    r"|(?<![^\s\[('\"`‘“])[A-Za-z0-9]*+_\w++(?!\S*[@/])"
)
# Qt's %2 is known by a %1 in its string, which may be in another passage.
LATER_ARGUMENT = r"%L?[2-9](?![\w$]|\.\d)"
# The placeholder behind which code is hidden. Unlike a tag, it takes the place of a word.
HIDDEN = re.compile(r"\{x\d++\}")
# A text without any of these has no gap, code, placeholder or accelerator, as most have none.
SIGNS = re.compile(r"[\s\0-\x1f&_$\\<{}%-](?<!\S (?=\S))(?<!\w-)")
WIDTH = r"(?:\d++|\*(?:\d++\$)?)?"
PRINTF = (
    rf"%(?:\d++\$|\([^()]*+\))?[-+ #0'I]*+{WIDTH}(?:\.{WIDTH})?"
    r"(?:<PRI\w++>|(?:hh?|ll?|[Lqjzt])?[A-Za-z@%])?"
)
BRACES = r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*+\})*+\}|[{}]"
# All that the program's formatting acts on, by the flag that gettext's tools give the entry.
DIRECTIVES = {
    f"{language}-format": pattern
    for pattern, languages in [
        (PRINTF, "c objc python php perl ruby javascript awk lua tcl go java-printf"),
        (BRACES, "python-brace csharp c++ rust"),
        (rf"(?<!')'[{{}}][^']*+'|{BRACES}", "java"),
    ]
    for language in languages.split()
}


class ProgramString:
    """A string, as passages for the model. A passage is a line, a column, or wrapped lines."""

    def __init__(self, text: str, flags: Sequence[str], accelerators: Accelerators) -> None:
        self._source = text
        patterns = [DIRECTIVES[flag] for flag in flags if flag in DIRECTIVES]
        self._directive = re.compile("|".join(patterns) or "(?!)")
        # Java's MessageFormat drops an apostrophe unless it is doubled.
        self._apostrophe = "''" if "java-format" in flags else "'"
        text, self._accelerator = accelerators.removed(text)
        self._has_sentences = bool(SENTENCE_END.search(text))
        # The code that each HIDDEN stands for. The text's own stand for themselves.
        self._hidden = {name: name for name in HIDDEN.findall(text)}
        # Texts at the even indices, and gaps between them.
        self._parts: list[str] = []
        start, syntax = 0, _syntax_with_gaps(text)
        for syntax_start, syntax_end in [*syntax, (len(text), len(text))]:
            self._parts += *GAP.split(text[start:syntax_start]), text[syntax_start:syntax_end]
            start = syntax_end
        self._parts.pop()
        # A branch that is cut from its plural may have `#` for the number.
        others = "|#" * bool(syntax) + f"|{LATER_ARGUMENT}" * ("%1" in text)
        self._code = re.compile(f"{self._directive.pattern}|{CODE}{others}")
        self._parts[::2] = map(self._with_code_hidden, self._parts[::2])
        self._passages = [*self._find_passages()]

    def passages(self) -> list[str]:
        texts = (unwrapped([self._parts[at] for at in passage]) for passage in self._passages)
        return [text.replace(self._apostrophe, "'") for text in texts]

    def translated(self, translations: Iterator[str]) -> str:
        """The string with the next translations, or "" if those would break its formatting."""
        parts = [*self._parts]
        for passage in self._passages:
            if translation := next(translations).replace("'", self._apostrophe):
                lines = share_out(translation, [len(parts[at]) for at in passage], PULL)
                for at, line in zip(passage, lines, strict=False):
                    parts[at] = line
                for at in passage[len(lines) :]:
                    parts[at - 1] = parts[at] = ""
        text = self._shown(with_accelerator("".join(parts), self._accelerator))
        return text if self._directives(text) == self._directives(self._source) else ""

    def _with_code_hidden(self, part: str) -> str:
        """Hide the code and the directives that a translation would not copy by itself."""
        words = without_code(part)

        def hidden(code: re.Match[str]) -> str:
            if not words[code.start() : code.end()].strip("\0") and "'" not in code[0]:
                return code[0]
            names = (f"{{x{number}}}" for number in count(len(self._hidden) + 1))
            name = next(name for name in names if name not in self._hidden)
            self._hidden[name] = code[0]
            return name

        return self._code.sub(hidden, part)

    def _find_passages(self) -> Iterator[range]:
        """The indices of each passage's parts."""
        start = 0
        for at in range(0, len(self._parts), 2):
            if not self._is_wrapped(at):
                if self._has_words(self._parts[start]):
                    yield range(start, at + 1, 2)
                start = at + 2

    def _is_wrapped(self, at: int) -> bool:
        """Whether the sentence in this part goes on in the next line."""
        line, gap, after, next_gap, *_ = *self._parts[at : at + 4], "", "", ""
        if not (line and after and ONE_LINE_BREAK.fullmatch(gap)) or line.endswith(STOPS):
            return False
        is_column = next_gap and "\n" not in next_gap and not after.endswith(STOPS)
        is_indented = gap.endswith((" ", "\t")) and not self._has_words(after)
        if is_column or is_indented or ITEM.match(self._shown(after)):
            return False
        is_prose = line.count(" ") > 1 or line.endswith(",") or self._has_sentences
        is_continued = len(line) >= FULL_LINE or (is_prose and after.lstrip("(")[:1].islower())
        return is_continued and self._has_words(line)

    def _has_words(self, part: str) -> bool:
        """False for `%s: %d`, and for `-p, --password PASSWORD` too."""
        is_letter = str.islower if OPTION.match(self._shown(part)) else str.isalpha
        return any(map(is_letter, without_code(part)))

    def _shown(self, part: str) -> str:
        """The part with its code. A HIDDEN that the model has made up is dropped."""
        return HIDDEN.sub(lambda name: self._hidden.get(name[0], ""), part)

    def _directives(self, text: str) -> tuple[list[str], list[str]]:
        """All of the text's directives, and in their order those that have no name or number."""
        found = self._directive.findall(text)
        return sorted(found), [it for it in found if re.match(r"%(?![%(]|\d+\$)|\{[}:!]", it)]


class _BareString(NamedTuple):
    """A quicker `ProgramString` for a text without SIGNS."""

    text: str

    def passages(self) -> list[str]:
        return [self.text] if any(map(str.isalpha, self.text)) else []

    def translated(self, translations: Iterator[str]) -> str:
        return (next(translations) if self.passages() else "") or self.text


def _syntax_with_gaps(text: str) -> list[tuple[int, int]]:
    """The spans of tags that hold a gap, and of the syntax of a plural in a text with gaps.

    A model that got `one {# file}` as a line of its own would not know it for syntax.
    """
    if not (("<" in text or "{" in text) and GAP.search(text.strip())):
        return []
    return [
        (start, end)
        for start, end, code, kind, *_ in find_copied(re.sub(r"\s", " ", text))
        if GAP.search(text[start:end]) or (kind == BARRIER and "<" not in code)
    ]


def translate_strings(
    strings: Sequence[tuple[str, Sequence[str]]], translate: Translate, accelerators: Accelerators
) -> list[str]:
    """Translate each text, given with its entry's flags. One that cannot be translated gives ""."""
    parsed = [
        ProgramString(text, flags, accelerators)
        if flags or SIGNS.search(text)
        else _BareString(text)
        for text, flags in strings
    ]
    translations = iter(translate([passage for it in parsed for passage in it.passages()]))
    return [string.translated(translations) for string in parsed]
