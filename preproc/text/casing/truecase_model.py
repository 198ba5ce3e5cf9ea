"""Moses' truecasing model: a line for each word, such as `the (90/100) The (10)`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from preproc import messages
from preproc.errors import LineError
from preproc.native import classes
from preproc.text.lines import each_line
from preproc.text.transform import KernelSpec, Transform, unnumbered

# Appended to a token that counts only a tenth. It is whitespace to Python, so no token holds it.
DOUBTFUL = "\x1f"
COUNT = rb"[0-9]++(?:\.[0-9]++)?+"
ENTRY = rb"([^ \t\n]++)[ \t]++\((%b)(?:/%b)?+\)" % (COUNT, COUNT)


@dataclass(frozen=True)
class EvidenceSpec(KernelSpec):
    """Keeps only the tokens whose case is evidence for a model, so that they can be counted."""

    name = "train-truecase"

    # Whether a sentence's first token counts too.
    first_tokens: bool = False

    def kernel(self) -> Transform:
        from preproc.text.casing._truecaser import Evidence

        cased = classes.character_set("cased")
        return unnumbered(Evidence(classes.rules("casing"), cased, self.first_tokens))

    def reference(self) -> Transform:
        from sacremoses import MosesTruecaser

        weigh = MosesTruecaser().learn_truecase_weights
        return each_line(
            lambda line: " ".join(
                token if weight == 1 else token + DOUBTFUL
                for _, token, weight in weigh(line.split(), self.first_tokens)
            )
        )


def format_model(evidence: Iterable[tuple[bytes, int]]) -> bytes:
    """The model file for the counts of the evidence, in first-seen order."""
    tenths: dict[str, dict[str, int]] = {}
    for token, count in evidence:
        marked = token.decode()
        form = marked.removesuffix(DOUBTFUL)
        forms = tenths.setdefault(form.lower(), {})
        forms[form] = forms.get(form, 0) + count * (10 if form == marked else 1)
    lines = []
    for forms in tenths.values():
        best, *others = sorted(forms, key=forms.__getitem__, reverse=True)
        rest = "".join([f" {form} ({_number(forms[form])})" for form in others])
        lines.append(f"{best} ({_number(forms[best])}/{_number(sum(forms.values()))}){rest}\n")
    return "".join(lines).encode()


def _number(tenths: int) -> str:
    """A count in tenths as the model has it: `2` for 20, and `2.1` for 21."""
    return f"{tenths // 10}.{tenths % 10}".removesuffix(".0")


def checked_model(text: bytes) -> bytes:
    """Return a model file's content, or raise a `LineError` if it is malformed."""
    valid = re.match(rb"(?:[ \t\n]*+%b(?=[ \t\n]))*+[ \t\n]*+" % ENTRY, text)
    if valid and valid.end() < len(text):
        raise LineError(
            text.count(b"\n", 0, valid.end()),
            "expected words and counts like `the (90/100) The (10)`, as train-truecase writes them",
        )
    return text


def supplied_model(text: bytes) -> bytes:
    """Check a model that the user gave, and warn if it is empty."""
    if not text.strip():
        messages.warn("the truecasing model is empty, so no word's case is known")
    return checked_model(text)


def parse_model(text: bytes) -> dict[str, Counter[str]]:
    """The counts of each lowercased word's forms."""
    casing: dict[str, Counter[str]] = defaultdict(Counter)
    for form, count in re.findall(ENTRY, text):
        casing[form.decode().lower()][form.decode()] = float(count)  # type: ignore[assignment]
    return casing
