"""Filling in a file as `translate` does, with a function in the place of a model."""

import re
from typing import NamedTuple

from preproc.files.reading import ReadOptions
from preproc.filling.choice import open_input
from preproc.filling.interface import FillJob, Original, OtherLanguages, Tally, TextTranslator


class Filled(NamedTuple):
    output: bytes
    # What the model was given.
    sources: list[str]
    tally: Tally

    @property
    def text(self):
        return self.output.decode()


def shout(text):
    """The text in capitals, but for its tags, entities and placeholders."""
    parts = re.split(r"(<[^<>]*>|&\w+;|%\w|\{x\d+\})", text)
    parts[::2] = map(str.upper, parts[::2])
    return "".join(parts)


def fill(path, translate=shout, target="de", retranslate=False, encoding=None):
    sources = []

    def translate_all(texts):
        assert all(text == text.strip() and "\n" not in text for text in texts)
        sources.extend(texts)
        return [*map(translate, texts)]

    def translator_for(declared_source, declared_target):
        if declared_target not in ("", target):
            raise OtherLanguages(f"not into {declared_target}")
        return TextTranslator(translate_all, "en", target)

    with open_input(path, None, ReadOptions(encoding)) as opened:
        job = FillJob(Original(opened.source), translator_for, retranslate)
        return Filled(b"".join(opened.fill(job)), sources, job.tally)
