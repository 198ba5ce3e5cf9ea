from html.parser import HTMLParser

import pytest

MARKUP = '<script>alert(1)</script> <img src="x"> &amp; </td>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def done(project):
    project.pairs(
        "a", [("a b", "x y"), ("", "leer"), ("a", "x y"), (MARKUP, "x\ty"), ("a b", "x y")]
    )
    project.pairs("test", [("a b", "neu"), ("a new", "x")])
    splits = {"train": {"files": "a.{lang}", "name": "<i>web</i>"}, "test": "test.{lang}"}
    drop = {"do": "drop", "patterns": ["<script>"]}
    project.recipe({"do": "clean", "dedup": True}, drop, splits=splits, keep_overlap=True).run()
    return project


def test_the_figures(done):
    report = done.report
    assert report["signature"].startswith('en-de|clean(dedup=true)|drop(patterns=["<script>"])|')
    train, test = report["splits"]["train"], report["splits"]["test"]
    assert (train["read"], train["rejected"], train["kept"]) == (5, 3, 2)
    assert train["sides"]["en"]["lengths"] == [0, 1, 1]
    edges = [0, *report["ratio_edges"]]
    bins = [number for number, count in enumerate(train["ratios"]) if count]
    assert all(edges[at] <= ratio < edges[at + 1] for at, ratio in zip(bins, (0.5, 1), strict=True))
    assert test["sides"]["en"]["unknown_rate"] == 1 / 6
    assert [(each["language"], each["lines"]) for each in report["overlap"]] == [
        ("en", 1),
        ("de", 0),
    ]
    assert [
        (each["step"], each["reason"], each["count"], each["examples"][0]["line"])
        for each in report["filters"]
        if each["count"]
    ] == [("clean", "empty", 1, 2), ("clean", "duplicate", 1, 5), ("drop", "pattern", 1, 4)]
    lines = [(step["lines_in"], step["lines_out"]) for step in report["steps"][3:6]]
    assert lines == [(5, 5), (5, 3), (3, 2)]


def test_rejected_pairs_keep_their_columns(done):
    assert [*done.rejected()[-1].values()] == [
        *("train", "<i>web</i>", "4", "drop", "pattern", MARKUP, r"x\ty")
    ]


@pytest.mark.parametrize(("side", "texts"), [("en", ["", ""]), ("de", ["", "leer"])])
def test_a_filter_of_one_side_lists_that_side(done, side, texts):
    done.run(f"steps=[{{do='drop', patterns=['^$', 'leer'], languages=['{side}']}}]")
    assert [[row["line"], row["en"], row["de"]] for row in done.rejected()] == [["2", *texts]]


def test_a_run_that_skips_everything_reports_the_same(done):
    first = done.report
    done.run()
    assert done.report == first | {"steps": [step | {"reused": True} for step in first["steps"]]}


def test_the_page_stands_alone_and_text_stays_text(done):
    page = Page((done.work / "report.html").read_text("utf-8"))
    assert MARKUP in page.texts and "<i>web</i>" in page.texts
    assert "svg" in page.tags and not page.tags & {"script", "img", "i", "link"}
    assert not page.attributes & {"src", "href"}
