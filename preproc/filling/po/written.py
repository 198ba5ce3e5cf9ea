"""A PO file's entries with the lines that they were written in, and writing new msgstrs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import polib

from preproc.corpus.formats.reading.catalogs.entries import CHARSET, RUN_LINES, EntryParser
from preproc.filling.interface import Original
from preproc.filling.line_files import line_end, lines_of

# gettext's width of a line, less the quotes.
WIDTH = 77
WRAPPED_LINE = re.compile(rf".{{1,{WIDTH}}}(?:(?<= )|\Z)|[^ ]++ ?")
FLAGS = re.compile(r"[ \t]*+#,[ \t]*+")
# gettext writes the flags before these lines.
AFTER_FLAGS = re.compile(r"[ \t]*+(?:#\||msg)")


@dataclass
class WrittenEntry:
    entry: polib.POEntry
    # The line of the msgid.
    row: int
    # The lines from the end of the entry before, up to the first msgstr.
    head: list[str]
    # The lines of each msgstr, as one text.
    msgstrs: list[str]

    @property
    def text(self) -> str:
        return "".join(self.head + self.msgstrs)

    @property
    def newline(self) -> str:
        return line_end(self.head[-1])

    def with_msgstrs(self, translations: Mapping[int, str], form_count: int) -> str:
        """The entry's text with these msgstrs, by their numbers, and marked as fuzzy.

        A form beyond `form_count` stays only if it has a translation.
        """
        forms = self.entry.msgstr_plural
        existing = dict(zip(forms or [0], self.msgstrs, strict=True))
        msgstrs = [
            self._string(f"msgstr[{form}]" if forms else "msgstr", translations[form])
            if form in translations
            else existing[form].rstrip("\r\n")
            for form in sorted({*range(form_count), *filter(forms.get, forms)})
        ]
        # The file's last line may have no end.
        return self._fuzzy_head() + self.newline.join(msgstrs) + line_end(self.msgstrs[-1])

    def _fuzzy_head(self) -> str:
        head = [*self.head]
        if "fuzzy" in self.entry.flags:
            return "".join(head)
        # gettext heeds only an entry's last line of flags.
        for at, line in reversed([*enumerate(head)]):
            if flags := FLAGS.match(line):
                rest = line[flags.end() :]
                head[at] = f"#, fuzzy{', ' * bool(rest.strip())}{rest}"
                break
        else:
            at = next(at for at, line in enumerate(head) if AFTER_FLAGS.match(line))
            head.insert(at, f"#, fuzzy{self.newline}")
        return "".join(head)

    def _string(self, keyword: str, text: str) -> str:
        """The keyword and its text, wrapped as gettext does: after each `\\n`, and at spaces."""
        paragraphs = map(polib.escape, re.split(r"(?<=\n)", text))
        lines = [line for paragraph in paragraphs for line in WRAPPED_LINE.findall(paragraph)]
        if len(lines) > 1 or len(keyword) + 1 + len(lines[0]) > WIDTH:
            lines.insert(0, "")
        return f"{keyword} " + self.newline.join(f'"{line}"' for line in lines)


def written_entries(original: Original) -> Iterator[WrittenEntry]:
    """All of the file. The lines after its last entry come as an entry with no msgid or msgstr."""
    lines = lines_of(original, CHARSET)
    # The lines that the parser has taken and no entry has yet. `before` lines precede them.
    held: list[str] = []
    before = 0

    def runs() -> Iterator[str]:
        while run := [*islice(lines, RUN_LINES)]:
            held.extend(run)
            yield "".join(line.rstrip("\r\n") + "\n" for line in run)

    # The encoding is known once a line is read.
    lines = chain([*islice(lines, 1)], lines)
    parser = EntryParser(original.name, original.encoding, original.reading.max_line_bytes)
    for entry, rows in parser.parse(runs()):
        starts = [row - before - 1 for row in rows[2 if entry.msgstr_plural else 1 :]]
        end = _end_of_string(held, starts[-1])
        msgstrs = ["".join(held[start:stop]) for start, stop in pairwise([*starts, end])]
        yield WrittenEntry(entry, rows[0], held[: starts[0]], msgstrs)
        del held[:end]
        before += end
    if held:
        yield WrittenEntry(polib.POEntry(obsolete=True), before + 1, held, [])


def _end_of_string(lines: list[str], start: int) -> int:
    """The index after the last line of the string that starts in `lines[start]`."""
    end = start + 1
    for at in range(end, len(lines)):
        if lines[at].lstrip().startswith('"'):
            end = at + 1
        elif lines[at].strip():
            break
    return end
