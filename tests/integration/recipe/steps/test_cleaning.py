"""Scores, steps for some corpora, and what the report says is wrong."""

import re
import tomllib

import pytest

import preproc
from preproc.errors import PreprocError
from preproc.scaffold.project import fill_template
from tests.benchmarks.scorer import SHIFTED, shifted
from tests.corpora import as_mojibake, news
from tests.recipes import SAMPLE, SPLITS, lines_of

PAIRS = [*zip(*(SAMPLE[f"train.{it}"].decode().splitlines() for it in ("en", "de")), strict=True)]
TWO = {"train": ["good.{lang}", "web.{lang}"], "test": "test.{lang}"}
PLUGIN = """
import preproc

@preproc.pair_filter
def brevity(source: str, target: str) -> float:
    return 1 / len(source)

@preproc.pair_filter
def bare(source, target):
    return 1 / len(source)
"""


@pytest.fixture
def two(project):
    """Every tenth pair of each is wrong."""
    wrong = [(source, PAIRS[at - 15 * (at % 10 == 0)][1]) for at, (source, _) in enumerate(PAIRS)]
    for name, pairs in {"good": wrong[:300], "web": wrong[300:800], "test": PAIRS[900:905]}.items():
        project.pairs(name, pairs)
    return project


def web_steps():
    return tomllib.loads(fill_template("recipe.toml", web=True).decode())["steps"][:2]


def dropped(project):
    return [(row["corpus"][0], int(row["line"]), row["reason"]) for row in project.rejected()]


def test_a_changed_limit_scores_nothing_again(two):
    two.recipe({"do": "clean", "min_score": 0.5, "corpora": ["web"]}, splits=TWO).run()
    assert len(dropped(two)) >= 45
    assert {(name, line % 10, reason) for name, line, reason in dropped(two)} == {("w", 1, "score")}
    for change in "min_score=0.9", "keep_best=0.5", "max=9", "corpora=['good']":
        two.run(f"steps.clean.{change}")
        assert "train clean en de" in two.redone()
        assert not [task for task in two.redone() if "score" in task and "follow" not in task]
    two.run("steps.clean.keep_best=0.5")
    assert two.report["splits"]["train"]["kept"] == 300 + 250
    assert len(lines_of(two.work / "text/train.clean.score")) == 550


def test_a_score_step_takes_a_saved_model(two, cli):
    cli("score", "web.en", "web.de", "--save-model", "model", "-o", "scores")
    step = {"do": "score", "model": "model", "corpora": ["web.{lang}"], "min_score": 0.5}
    two.recipe(step, splits=TWO).run()
    scores = lines_of(two.folder / "scores")
    assert lines_of(two.work / "text/train.score.scores") == [""] * 300 + scores
    assert dropped(two) == [
        ("w", at, "score") for at, it in enumerate(scores, 1) if float(it) < 0.5
    ]


def test_scores_from_a_column(project):
    project.write("a.tsv", ["en\tde\tq", "a\tx\t3", "b\tx\t70", "c\ty\t1", "d\tz\t", "e\tw\tNA"])
    corpus = {"files": "a.tsv", "extra_columns": ["q"]}
    clean = {
        "do": "clean",
        "scores": "q",
        "min_score": 2,
        "dedup_by": "target",
        "dedup_keep": "best",
    }
    project.recipe(clean, splits={"train": corpus}).run()
    assert dropped(project) == [("a", 2, "duplicate"), ("a", 4, "score"), ("a", 6, "no-number")]


@pytest.mark.parametrize(
    "steps",
    [
        [{"do": "bare", "min_score": 0.4}],
        [{"do": "brevity"}, "lowercase", {"do": "clean", "min_score": 0.4}],
    ],
)
def test_scores_from_a_plug_in(project, steps):
    project.write("mine.py", PLUGIN)
    project.pairs("a", [("a", "x"), ("abc", "x"), ("ab", "x")])
    project.recipe(*steps, splits={"train": "a.{lang}"}, plugins=["mine.py"]).run()
    assert dropped(project) == [("a", 2, "score")]
    project.run(f"steps.{len(steps)}.min_score=0.6")
    assert [line for _, line, _ in dropped(project)] == [2, 3]
    scoring = next(it for it in project.report["steps"] if it["steps"] == [steps[0]["do"]])
    assert scoring["reused"]


@pytest.mark.parametrize("intermediate", ["keep", "drop"])
@pytest.mark.parametrize("chunk_size", [None, 7])
def test_any_step_can_be_limited_to_corpora(project, intermediate, chunk_size):
    for name in "a", "b", "c", "test":
        project.pairs(name, [(f"{name.upper()}{at}", f"{at}{name}") for at in range(4)])
    project.recipe(
        {"do": "replace", "pattern": "^", "replacement": "<", "corpora": ["a", "c"]},
        {"do": "drop", "patterns": ["1"], "corpora": ["a", "b"]},
        {"do": "lowercase", "corpora": ["b", "test"]},
        {"do": "hold-out", "every": 2, "corpora": ["a", "c"]},
        {"do": "replace", "pattern": "$", "replacement": ">", "corpora": ["c"], "name": "end"},
        splits={"train": ["a.{lang}", "b.{lang}", "c.{lang}"], "test": "test.{lang}"},
        output={"intermediate": intermediate, "formats": ["text"]},
    ).run(chunk_size=chunk_size)
    texts = {name: f"final/{name}.en" for name in project.report["splits"]}
    assert {name: " ".join(lines_of(project.work / path)) for name, path in texts.items()} == {
        "train": "<A0 <A3 b0 b2 b3 <C1> <C3>",
        "valid": "<A2 <C0> <C2>",
        "test": "test0 test1 test2 test3",
    }
    assert lines_of(project.work / "text/valid.raw.en") == ["A2", "C0", "C2"]
    assert preproc.Preprocessor(project.work, "en")("New") == "new"
    project.run()
    assert not project.redone()


def test_a_moved_border_between_corpora_is_seen(project):
    steps = "clean", {"do": "lowercase", "corpora": ["b"]}
    project.recipe(*steps, splits={"train": ["a.{lang}", "b.{lang}"]})
    for border, wanted in (1, "Abc"), (2, "ABc"):
        project.pairs("a", [(it, "x") for it in "ABC"[:border]])
        project.pairs("b", [(it, "x") for it in "ABC"[border:]])
        project.run()
        assert "".join(lines_of(project.work / "text/train.lowercase.en")) == wanted


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"do": "clean", "corpora": ["wob"]}, "no corpus 'wob'; did you mean 'web'"),
        ({"do": "clean", "min_score": 50}, "gives 0 to 1"),
        ({"do": "clean", "min_score": 1, "scores": "q"}, "train has no column 'q'"),
        ({"do": "clean", "scores": "q"}, "`scores` needs `min_score`"),
        ({"do": "score", "languages": ["de"]}, "it judges pairs"),
        ({"do": "score", "learn_from": ["test"]}, "at least 200 different pairs"),
        (
            {"do": "parse", "command": "cat", "corpora": ["web"]},
            "each line of train needs its trees",
        ),
    ],
)
def test_mistakes_are_named(two, step, message):
    with pytest.raises(PreprocError, match=message):
        two.recipe(step, splits=TWO).run()


@pytest.mark.parametrize("web", [False, True])
def test_what_is_wrong_comes_first_and_is_warned_of(project, data, capsys, web):
    english, chinese = news(data, "en"), news(data, "zh")
    corpora = {
        "good": (english[:600], chinese[:600]),
        "swapped": (chinese[1400:1700], english[1400:1700]),
        "recoded": (english[1700:], [*map(as_mojibake, chinese[1700:])]),
    }
    for name, sides in corpora.items():
        project.write(f"{name}.en", sides[0])
        project.write(f"{name}.zh", sides[1])
    rows = zip(english[600:1400], shifted(chinese)[600:1400], strict=True)
    project.write("shifted.tsv", ["en\tzh", *map("\t".join, rows)])
    steps = web_steps() * web
    train = [*(f"{name}.{{lang}}" for name in corpora), "shifted.tsv"]
    project.recipe(*steps, splits={"train": train}, languages=["en", "zh"])
    project.run(*["steps.clean.exclude=[]"] * web)

    problems = {(it["corpus"].split(".")[0], it["kind"]): it for it in project.report["problems"]}
    wanted = {("swapped", "swapped"), ("recoded", "mojibake"), ("shifted", "out-of-step")}
    assert problems.keys() == wanted | (
        {("swapped", "lost"), ("shifted", "lost")} if web else set()
    )
    # The table has a header, and rows count from 1.
    assert abs(problems["shifted", "out-of-step"]["line"] - (SHIFTED.start - 600 + 2)) <= 3
    assert ("the step repair mends it" in problems["recoded", "mojibake"]["message"]) == web
    page, warnings = (project.work / "report.html").read_text("utf-8"), capsys.readouterr().err
    for problem in problems.values():
        assert problem["message"][:40] in warnings
        assert page.index(problem["message"][:40]) < page.index("<table")
    if web:
        repaired = [
            it["figures"].get("mojibake")
            for it in project.report["steps"]
            if "repair" in it["steps"]
        ]
        assert repaired == [0, 0, pytest.approx(300, abs=5), 0]
        assert [it["rejected"] <= 0.03 * it["read"] for it in project.report["corpora"]] == [
            1,
            0,
            1,
            0,
        ]


def test_a_limit_is_measured_before_filtering_with_examples_of_every_corpus(project):
    for name in "abc":
        project.pairs(name, [("", "x"), *((f"{name} " * size, "x") for size in range(1, 41))])
    steps = {"do": "drop", "patterns": ["^$"]}, {"do": "clean", "max": 30, "ratio": 0}
    project.recipe(*steps, splits={"train": [f"{name}.{{lang}}" for name in "abc"]}).run()
    (limit,) = [each for each in project.report["limits"] if each["key"] == "max"]
    assert (limit["lines"], sum(limit["histogram"])) == ([40] * 3, 120)
    assert all(it["drops"] == [40 - it["value"]] * 3 for it in limit["alternatives"])
    assert len(limit["alternatives"]) > 3
    for one in limit["examples"]:
        assert (
            one["texts"]["en"]
            == lines_of(project.folder / f"{one['corpus'][0]}.en")[one["line"] - 1]
        )
        assert one["value"] == one["line"] - 1
        assert one["outcome"] == ("too-long" if one["value"] > 30 else "kept")
    near = {(one["corpus"][0], one["value"]) for one in limit["examples"] if one["draw"] == "near"}
    assert near == {(name, value) for name in "abc" for value in (29, 30, 31, 32)}
    losses = [
        [(it["reason"], it["count"]) for it in own["losses"]] for own in project.report["corpora"]
    ]
    assert losses == [[("pattern", 1), ("too-long", 10)]] * 3
    drawn = [one["line"] for one in project.report["corpora"][2]["losses"][1]["examples"]]
    assert len(drawn) == 3 and drawn != [32, 33, 34]


def test_the_web_recipe_runs_on_the_sample(cli, tmp_path):
    cli("init", "--web", "web")
    assert b"warning" not in cli("run", "web/recipe.toml").stderr
    assert len(lines_of(tmp_path / "web/work/text/train.clean.score")) > 3900


def test_the_web_recipe_finds_damaged_test_lines_and_cleans_text_in_one_language(project):
    leaked = "The caf&eacute; is <b>closed</b>.", "Das Café ist geschlossen."
    project.pairs("train", [*PAIRS[:300], leaked])
    project.pairs("valid", PAIRS[300:310])
    project.pairs("test", [(leaked[0], "Es ist zu.")])
    project.write("mono.de", ["Ein Satz.", "", "ein Satz"])
    splits = SPLITS | {"mono": {"files": {"de": "mono.de"}}}
    project.recipe(*web_steps(), splits=splits).run()
    assert dropped(project) == [("t", 301, "overlap"), ("m", 2, "empty"), ("m", 3, "duplicate")]


def test_a_corpus_without_scores_is_warned_of(two, capsys):
    two.recipe({"do": "score", "corpora": ["web"]}, {"do": "clean", "min_score": 0.5}, splits=TWO)
    two.run()
    assert "the scores in 'score' leave out good.{lang}, where" in capsys.readouterr().err
    with pytest.raises(PreprocError, match="and so all that it applies to"):
        two.run("steps.clean.corpora=['good']")


def test_new_text_follows_a_set_that_was_held_out_of_one_corpus(two):
    steps = (
        {"do": "hold-out", "size": 5, "corpora": ["good"]},
        {"do": "lowercase", "corpora": ["good"]},
    )
    two.recipe(*steps, splits={"train": TWO["train"]}).run()
    assert preproc.Preprocessor(two.work, "en")("New") == "new"


def test_a_shifts_length_counts_the_lines_that_went_before(project, data):
    project.pairs("a", [*zip(news(data, "en"), shifted(news(data, "de")), strict=True)])
    steps = {"do": "clean", "ratio": 1.3}, "score"
    project.recipe(*steps, splits={"train": "a.{lang}"}).run()
    (message,) = [it["message"] for it in project.report["problems"] if it["kind"] == "out-of-step"]
    assert int(re.search(r"for (\d+) lines", message)[1]) == pytest.approx(len(SHIFTED), abs=25)


@pytest.mark.parametrize(
    "value_of",
    [
        lambda at: at % 3,
        lambda at: 0.99 + at / 50_000,
        lambda at: at / 10**8,
        lambda at: -at / 7 if at % 100 else "-inf",
    ],
)
def test_the_card_of_any_scale_of_scores(project, value_of):
    project.write("a.tsv", ["en\tde\tscore", *(f"a\tx\t{value_of(at)}" for at in range(500))])
    corpus = {"files": "a.tsv", "extra_columns": ["score"]}
    project.recipe({"do": "clean", "keep_best": 0.5}, splits={"train": corpus}).run()
    (limit,) = [each for each in project.report["limits"] if each["key"] == "keep_best"]
    drops = {each["value"]: each["drops"] for each in limit["alternatives"]}
    assert drops[limit["value"]] == [250] and len(drops) > 1
    assert max(limit["histogram"]) < 200 and max(map(abs, limit["edges"])) < 100
