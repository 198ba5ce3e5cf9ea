"""Whatever is wrong with a recipe is one line, before any work."""

from pathlib import Path

import pytest

from preproc.errors import PreprocError
from preproc.recipe.load import load_recipe

BPE = {"do": "bpe", "merges": 50}


def refusal(project, *overrides):
    with pytest.raises(PreprocError) as caught:
        project.run(*overrides)
    assert not project.work.exists()
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("langauges=['en']", "unknown key 'langauges'; did you mean 'languages'?"),
        ("steps.bpe.merge=5", "unknown key 'steps.2.merge'; did you mean 'merges'?"),
        ("steps.bpe.min-frequency=5", "did you mean 'min_frequency'?"),
        ("steps.1.do=tokenise", "steps.1.do cannot be 'tokenise'; did you mean 'tokenize'?"),
        ("steps.1.do=", "steps.1 needs the key 'do'"),
        ("steps.1.dialect=pearl", "did you mean 'perl'?"),
        ("steps.bpe.merges=many", "steps.2.merges: expected `int`, got `str`"),
        ("steps.bpe.merges=-1", "steps.2.merges: expected `int` >= 0"),
        ("steps.bpee.merges=5", "no entry 'bpee' there; did you mean 'bpe'?"),
        ("train.epoch=5", "unknown key 'train.epoch'; did you mean 'epochs'?"),
        ("model.heads=3", "model: width (128) must be even"),
        ("splits.train={file='a'}", "unknown key 'splits.train.file'; did you mean 'files'?"),
        ("splits.train=['a', {files='b', fromat='tsv'}]", "'splits.train.2.fromat'"),
        ("splits.dev=valid.{lang}", "'dev' is no split's name"),
        ("splits.train=", "[splits] needs a train entry"),
        ("splits.train=[]", "name at least one corpus"),
        ("splits.train=nowhere.{lang}", "nowhere.en: no such file"),
        ("splits.train=train.en", "cannot be both languages"),
        ("splits.train={files={de='train.de'}}", "goes into a split of its own"),
        ("splits.mono=train.{lang}", "give one language"),
        ("splits.train={files='train.{lang}', encoding='klingon'}", "klingon"),
        ("languages=", "missing key `languages`"),
        ("languages=['en', 'en']", "different names"),
        ("languages.1.x=2", "1 is a single value"),
        ("merges", "--set needs KEY=VALUE"),
        ("steps.bpe.splits=['vaild']", "no split 'vaild' at this point; did you mean 'valid'?"),
        ("steps.bpe.languages=['fr']", "steps.2 (bpe): unknown language 'fr'"),
        ("steps.bpe.codes=train.en", "train.en, line 1: expected two subwords"),
        ("steps.bpe.name=raw", "the step name 'raw' is taken"),
        ("steps.2={do='clean', splits=['test1']}", "test sets are never filtered"),
        ("steps.2={do='hold-out', splits=['test'], every=2}", "test sets are never filtered"),
        ("steps.2={do='clean', exclude=['train']}", "would leave nothing"),
        ("steps.2={do='drop', patterns=['(']}", "no regular expression"),
        ("steps.2={do='replace', pattern='('}", "no regular expression"),
        ("steps.2={do='hold-out', every=5}", "the split valid exists already"),
        ("steps.2={do='hold-out', into='valid1'}", "give either `every` or `size`"),
        ("steps.2={do='spans', span=3}", "put a parse step before"),
        ("protect.patterns=['[']", "no regular expression"),
        ("target=de_spans", "the target cannot be 'de_spans'"),
        ("data.url=https://127.0.0.1/", "go together"),
        ("steps.2={do='parse', command=5}", "steps.2.command: expected `str`"),
        ("steps.2={do='parse', command='cat', model='m'}", "not both"),
        ("splits.train={files='train.{lang}', name='\udcff'}", "is not UTF-8"),
        ("steps=[{do='bpe', joint=false}, {do='bpe', name='bpe.en'}]", "two steps would write"),
        ("workdir=5", "workdir: expected a path"),
    ],
)
def test_a_fault_is_named(project, override, message):
    assert message in refusal(project.sample(3).recipe("tokenize", BPE), override)


def test_a_newer_format_comes_before_its_unknown_keys(project):
    assert "format version 3" in refusal(project.recipe(version=3, novelty=True))


def test_bad_toml_names_its_line(project):
    project.write("recipe.toml", "version = 1\nlanguages = [en]\n")
    assert "line 2" in refusal(project)


def test_a_step_that_occurs_twice_goes_by_its_name_or_number(project):
    project.recipe(BPE, BPE | {"name": "second"})
    assert "use its number, 1 or 2" in refusal(project, "steps.bpe.merges=7")
    steps = load_recipe(project.path, ["steps.1.merges=7", "steps.second.merges=9"]).steps
    assert [step.merges for step in steps] == [7, 9]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows(project, encoding):
    clean = load_recipe(project.recipe("tokenize", protect={"terms": ["Zoë"]}).path)
    project.write("recipe.toml", project.path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_recipe(project.path) == clean


def test_paths_start_at_the_recipe(project):
    recipe = load_recipe(project.recipe({"do": "bpe", "codes": "codes"}, workdir="/tmp/w").path)
    assert recipe.steps[0].codes == project.folder / "codes"
    assert (recipe.data.folder, recipe.workdir) == (project.folder, Path("/tmp/w"))


def test_an_empty_value_removes_a_step(project):
    recipe = load_recipe(project.recipe("tokenize", "clean", BPE).path, ["steps.clean="])
    assert [step.kind for step in recipe.steps] == ["tokenize", "bpe"]


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_source_is_never_written_over(project, split):
    project.sample(3).pairs("work/text/train.tokenize", [("a.", "b.")])
    splits = {"train": "train.{lang}"} | {split: "work/text/train.tokenize.{lang}"}
    project.recipe("tokenize", splits=splits)
    with pytest.raises(PreprocError, match="is a source"):
        project.run()
