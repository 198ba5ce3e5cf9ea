"""Models that are plain functions, with which to try what surrounds a real one."""

from collections import defaultdict

from preproc.portable.choosing import Draft
from preproc.portable.profile import Profile
from preproc.portable.translation import Handling, LineTranslator


def segment(texts):
    return [text.split() for text in texts]


def translate(lines, model, *, known=(), nbest=1, profile=None, **handling):
    """`model` maps a text to its hypothesis, or a list of them. Its dictionary has `known`."""
    counts = dict.fromkeys(known, 100)
    facts = {"source_language": "en", "target_language": "de", "lowercases": True} | (profile or {})
    described = Profile(counts=counts, target_counts=counts, **facts)

    def search(jobs):
        answers = (model(job.text) for job in jobs)
        beams = ([answer] if isinstance(answer, str) else answer for answer in answers)
        return [[Draft(text, -rank / 10) for rank, text in enumerate(beam)] for beam in beams]

    translator = LineTranslator(described, segment, Handling(**handling))
    results = translator.translate([lines] if isinstance(lines, str) else lines, search, nbest)
    texts = [[result.text for result in of_line] for of_line in results]
    texts = texts if nbest > 1 else [best for (best,) in texts]
    return texts[0] if isinstance(lines, str) else texts


def always(output):
    return lambda text: output


def by_table(table, otherwise="?"):
    return defaultdict(lambda: otherwise, table).__getitem__
