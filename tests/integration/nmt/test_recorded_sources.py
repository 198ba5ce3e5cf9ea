"""What training records of its sources: paragraphs, their length, and the tags that steer."""

import json
import shutil

import pytest

import preproc
from tests.recipes import SAMPLE, Project, third_language

PAIRS = [
    *zip(*(SAMPLE[f"train.{name}"].decode().splitlines() for name in ("en", "de")), strict=True)
][:300]
TINY = {"encoder_layers": 1, "decoder_layers": 1, "width": 8, "feed_forward": 8, "heads": 1}
BPE = {"do": "bpe", "merges": 100}
STEPS = {
    "pieces": [{"do": "sentencepiece", "size": 450}],
    "truecased": ["tokenize", "truecase", BPE],
    "lowercased": ["lowercase", BPE],
}


def joined(pairs, size):
    groups = (pairs[start : start + size] for start in range(0, len(pairs), size))
    return [tuple(map(" ".join, zip(*group, strict=True))) for group in groups]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def recorded(project, *steps, train=None, **tables):
    """Train for one update, and return model.json."""
    tables = {"splits": {"train": "a.{lang}"}, "model": TINY} | tables
    train = {"max_updates": 1, "diagnostics_every": 0} | (train or {})
    model = preproc.train(project.recipe(*steps, train=train, **tables).path)
    return json.loads((model / "model.json").read_text())


@pytest.mark.parametrize("steps", STEPS)
def test_paragraphs_and_leading_tags_are_found_whatever_the_steps(project, steps, capfd):
    # Every other line has one sentence, so a sample of every Nth line could miss all paragraphs.
    pairs = [pair for both in zip(PAIRS, joined(PAIRS, 3), strict=False) for pair in both]
    tags = ["<formal>", "<2de> <to_you>", "[bt]", ">>deu<<", "__de__", "{polite}"]
    pairs += [(f"{tag} {en}", de) for tag in tags for en, de in PAIRS[:5]]
    pairs += [(f"<rare> {en}", de) for en, de in PAIRS[:4]]
    for source, target in [
        ("<b>{}</b>", "{}"),
        ("<x1/> {}", "{}"),
        ("<br> {}", "{} <br>"),
        ("{{name}} {}", "{{name}} {}"),
        ("[music] {}", "[Musik] {}"),
    ]:
        pairs += [(source.format(en), target.format(de)) for en, de in PAIRS[:6]]
    project.pairs("a", pairs)
    description = recorded(project, *STEPS[steps])
    assert description["paragraphs"] is True
    assert description["tags"] == sorted(" ".join(tags).split())
    assert capfd.readouterr().err.count("the sources are paragraphs") == 1


def test_one_sampled_line_makes_no_tag(project, monkeypatch):
    for name in "SAMPLE_LINES", "LEAST_LINES":
        monkeypatch.setattr(f"preproc.nmt.training.sources.tags.{name}", 20)
    project.pairs("a", [(f"<2de> {{n{n}}} {en}", de) for n, (en, de) in enumerate(PAIRS)])
    assert recorded(project)["tags"] == ["<2de>"]


def test_a_few_long_lines_make_no_model_of_paragraphs(project, run):
    project.pairs("a", PAIRS * 4 + joined(PAIRS, 2) + joined(PAIRS[:30], 30))
    description = recorded(project)
    longest = sorted(len(en.split()) for en, _ in joined(PAIRS, 2))[-1]
    assert (description["paragraphs"], description["longest_source"]) == (False, longest)
    assert f"on sentences of up to about {longest} subwords" in run("inspect", "work/model").out


def test_the_targets_tell_where_sources_mark_no_sentences(project):
    project.pairs("a", [(en.replace(".", "").replace("?", ""), de) for en, de in joined(PAIRS, 2)])
    assert recorded(project)["paragraphs"] is True


def test_a_bare_data_bin_is_judged_and_so_is_a_resumed_run_that_has_no_record(project, run):
    project.pairs("a", [(f"<formal> {en}", de) for en, de in joined(PAIRS, 2)])
    project.recipe("lowercase", "tokenize", BPE, splits={"train": "a.{lang}"}, model=TINY).run()
    shutil.move(project.work / "data-bin", project.folder / "bare")
    train = "train", project.path, "--data-bin", "bare", "--workdir", "new", "--max-updates"
    run(*train, 1)
    path = project.folder / "new/model/model.json"
    description = json.loads(path.read_text())
    found = {key: description.pop(key) for key in ("paragraphs", "tags", "longest_source")}
    assert (found["paragraphs"], found["tags"]) == (True, ["<formal>"])
    path.write_text(json.dumps(description))
    assert "trained on" not in run("inspect", "new/model").out
    run(*train, 2)
    assert found.items() <= json.loads(path.read_text()).items()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({}, False), ({"weight": 4}, True), ({"weight": 4, "tag": "doc"}, False)],
)
def test_a_mixture_counts_what_an_epoch_has_without_a_tag(project, keys, expected):
    project.pairs("a", PAIRS)
    project.pairs("b", joined(PAIRS, 4))
    description = recorded(project, splits={"train": ["a.{lang}", {"files": "b.{lang}"} | keys]})
    assert (description["paragraphs"], description["tags"]) == (expected, [])


def test_each_direction_must_have_practised_paragraphs(project):
    project.pairs("a", joined(PAIRS, 2))
    project.write("b.en", [en for en, _ in PAIRS[:20]])
    project.write("b.ru", third_language(de for _, de in PAIRS[:20]))
    tables = {"languages": ["en", "de", "ru"], "directions": [["en", "*"]]}
    assert not recorded(project, splits={"train": ["a.{lang}", "b.{lang}"]}, **tables)["paragraphs"]


def test_fine_tuning_keeps_the_tags_and_the_length_and_goes_by_the_new_text(project):
    project.pairs("a", [(f"<formal> {en}", de) for en, de in joined(PAIRS, 5)])
    parent = recorded(project, workdir="parent")
    project.pairs("a", PAIRS)
    for updates, paragraphs in (0, True), (1, False):
        train = {"init_from": "parent/model", "max_updates": updates}
        child = recorded(project, train=train, workdir=f"child{updates}")
        assert (child["paragraphs"], child["tags"]) == (paragraphs, ["<formal>"])
        assert child["longest_source"] == parent["longest_source"]
