"""Lines in equal lines out plus lines rejected, and each can be traced to its source."""

import re
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from preproc.dataset.indexed import IndexedDataset
from tests.recipes import Project, lines_of

WORDS = st.sampled_from(["a", "Haus", "it's", "<b>", "é", "x\u2028y", "\\", "1,5", "«", "\x85"])
SIDE = st.lists(WORDS, max_size=6).map(" ".join)
# Whether the pair carries its place, which would keep it from being empty or a duplicate.
CORPUS = st.lists(st.tuples(SIDE, SIDE, st.booleans()), max_size=14)
PLACE = re.compile(r"c(\d)l(\d+)")
SOME_SIDES = st.sampled_from([{}, {"languages": ["en"]}, {"languages": ["de"]}])
STEP = st.one_of(
    st.builds(
        dict.__or__,
        st.sampled_from(
            [
                *({"do": do} for do in ("lowercase", "normalize", "tokenize", "truecase")),
                {"do": "remove-non-printing"},
                {"do": "replace", "pattern": "Haus", "splits": ["train"]},
                {"do": "bpe", "merges": 5},
                {"do": "drop", "patterns": ["é", "l3"]},
                {"do": "clean", "max": 5, "ratio": 2},
                {"do": "clean", "dedup": True, "splits": ["train", "valid"]},
                {"do": "clean", "min": 0, "exclude": ["test"]},
            ]
        ),
        SOME_SIDES,
    ),
    st.integers(2, 4).map(lambda every: {"do": "hold-out", "every": every}),
)


def place_in(line):
    found = PLACE.search(line.replace("@@ ", "").lower())
    return found and (f"c{found[1]}", int(found[2]))


@settings(max_examples=60)
@given(
    corpora=st.lists(CORPUS, min_size=3, max_size=5),
    steps=st.lists(STEP, max_size=6),
    chunk_size=st.sampled_from([None, 1, 70]),
)
def test_every_line_of_every_recipe(corpora, steps, chunk_size):
    with tempfile.TemporaryDirectory() as folder:
        project, source = Project(Path(folder)), {}
        for number, corpus in enumerate(corpora):
            pairs = [
                tuple(f"c{number}l{line} {side}" if marked else side for side in sides)
                for line, (*sides, marked) in enumerate(corpus, 1)
            ]
            project.pairs(f"c{number}", pairs)
            source |= {(f"c{number}", line): pair for line, pair in enumerate(pairs, 1)}
        test, valid, *train = (
            {"files": f"c{number}.{{lang}}", "name": f"c{number}"} for number in range(len(corpora))
        )
        steps = [
            step | {"into": f"valid{number}"} if step["do"] == "hold-out" else step
            for number, step in enumerate(steps, 1)
        ]
        project.recipe(*steps, splits={"train": train, "valid": valid, "test": test})
        prepared = project.run(chunk_size=chunk_size)

        rejected = [(row["corpus"], int(row["line"])) for row in project.rejected()]
        assert len(set(rejected)) == len(rejected) and set(rejected) <= source.keys()
        for row, place in zip(project.rejected(), rejected, strict=True):
            assert place_in(row["en"] + row["de"]) == place_in(source[place][0])

        kept = []
        for split in prepared.splits:
            sides = [lines_of(prepared.text(split, language)) for language in ("en", "de")]
            places = [*map(place_in, sides[0])]
            assert places == [*map(place_in, sides[1])]
            for language in ("en", "de"):
                assert len(IndexedDataset(prepared.prefix(split, language))) == len(places)
            if split != "train":
                assert [*map(place_in, lines_of(prepared.raw(split, "de")))] == places
            figures = project.report["splits"][split]
            assert figures["read"] + figures["received"] == (
                len(places) + figures["rejected"] + figures["held_out"]
            )
            kept += places
        survivors = [place_in(pair[0]) for place, pair in source.items() if place not in rejected]
        assert Counter(kept) == Counter(survivors)
        assert project.report["splits"]["test"]["kept"] == len(corpora[0])
        assert sum(each["count"] for each in project.report["filters"]) == len(rejected)
