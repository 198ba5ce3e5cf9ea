"""A work folder from someone else reaches nothing outside itself, and gives no traceback."""

import gzip
import json
import os
import shutil

import pytest

import preproc
from preproc.dataset.fairseq import DataBinPlan, DictionaryOptions, write_data_bin
from preproc.dataset.indexed import IndexedDataset
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.stored.folder import MODEL, WORK, Folder
from preproc.recipe.cache import TaskCache
from preproc.recipe.load import load_recipe
from preproc.recipe.plan.planner import make_plan
from preproc.workdir import DropoutEncoder, WorkFolder
from tests.recipes import Project, lines_of

SPLITS = {"train": "train.{lang}", "valid": "valid.{lang}"}
OBSTACLES = {
    "link": lambda path, mine: path.symlink_to(mine),
    "dangling link": lambda path, mine: path.symlink_to(mine.with_name("new")),
    "loop": lambda path, mine: path.symlink_to(path.name),
    "hard link": lambda path, mine: path.hardlink_to(mine),
    "fifo": lambda path, mine: os.mkfifo(path),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("made")).sample(20)
    steps = "tokenize", {"do": "clean", "max": 9}, "truecase", {"do": "bpe", "merges": 20}
    project.recipe(*steps, splits=SPLITS).run()
    return project


@pytest.fixture
def foreign(made, tmp_path):
    return Project(shutil.copytree(made.folder, tmp_path / "copy"))


@pytest.fixture
def mine(tmp_path):
    """A file of the user's, alone in its folder. Both must outlast the test as they are."""
    (path := tmp_path / "outside/mine.bin").parent.mkdir()
    path.write_text("mine\n")
    yield path
    assert [*path.parent.iterdir()] == [path] and path.read_text() == "mine\n"


def edit(path, change):
    change(table := json.loads(path.read_bytes()))
    path.write_text(json.dumps(table))


def put(table, keys, value):
    *outer, last = keys
    for key in outer:
        table = table[key]
    table[last] = value


def obstruct(paths, kind, mine):
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        OBSTACLES[kind](path, mine)


def use(work):
    folder = WorkFolder.load(work)
    preproc.Preprocessor(work, "en")("a b")
    IndexedDataset(folder.prefix("train", "en"))
    folder.raw("valid", "de")
    DropoutEncoder(folder, {"bpe_dropout": 0.1}, 1).encode(
        1, work / ".dropout-bin", RunOptions(jobs=1)
    )


@pytest.mark.parametrize("kind", OBSTACLES)
@pytest.mark.parametrize("hidden", ["{}", ".{}.partial", ".{}.resume"])
def test_no_own_name_is_written_through(made, foreign, mine, kind, hidden):
    names = [*made.results(), "report.html", "report.json", ".ledger.json"]
    if hidden != "{}":  # the files of data-bin are written in .staged
        names = [name for name in names if not name.startswith("data-bin")]
    names += [f"data-bin/.staged/{name}" for name in os.listdir(made.work / "data-bin")]
    names += ["data-bin/.staged/train.en-de.en.lengths", "text/parts/.unpacking/1.valid.raw.en"]
    (foreign.work / ".ledger.json").unlink()
    paths = [foreign.work / name for name in names if name not in (".lock", ".preproc-run")]
    obstruct([path.with_name(hidden.format(path.name)) for path in paths], kind, mine)
    foreign.run()
    assert foreign.results() == made.results()


@pytest.mark.parametrize("kind", OBSTACLES)
def test_nor_is_one_in_a_destdir(made, tmp_path, mine, kind):
    sides = (DictionaryOptions(language, None, 0, -1) for language in ("en", "de"))
    prefix, folder = str(made.folder / "train"), tmp_path / "bin"
    plan = DataBinPlan(str(folder), *sides, False, False, 8, prefix, dict.fromkeys(SPLITS, prefix))
    write_data_bin(plan, RunOptions(jobs=1))
    expected = {path.name: path.read_bytes() for path in folder.iterdir()}
    staged = [f".staged/{name}" for name in (*expected, "train.en-de.en.bin.done")]
    # One sound index shows that this is a data-bin folder.
    spoilt = expected.keys() - {"valid.en-de.de.idx"}
    obstruct([folder / name for name in (*spoilt, *staged, ".staged-lock")], kind, mine)
    write_data_bin(plan, RunOptions(jobs=1))
    assert {name: (folder / name).read_bytes() for name in expected} == expected


def test_a_hidden_or_scratch_folder_is_never_a_link(made, foreign, mine):
    shutil.rmtree(foreign.work / "text/parts")
    for name in ("data-bin/.staged", ".dropout-bin", "text/parts"):
        (foreign.work / name).symlink_to(mine.parent)
    foreign.run("steps.bpe.merges=10")
    use(foreign.work)
    assert not (foreign.work / "text/parts").is_symlink()


@pytest.mark.parametrize("kind", ["link", "hard link"])
def test_a_log_is_not_appended_to_through_a_link(tmp_path, mine, kind):
    (folder := Folder(tmp_path, MODEL)).claim(["log"])
    obstruct([log := tmp_path / "log"], kind, mine)
    with open(folder.log("log"), "a") as file:
        file.write("row\n")
    assert log.read_text() == "mine\n" * (kind == "hard link") + "row\n"


def test_the_ledger_has_nothing_outside_removed(foreign, mine):
    shutil.rmtree(foreign.work / "text/parts")
    (foreign.work / "data-bin/link").symlink_to(mine.parent)
    names = [str(mine), "data-bin/../../../outside/mine.bin", "data-bin/link/mine.bin"]
    names += ["text/\0", "text/" + "long" * 999]
    edit(foreign.work / ".preproc-run", lambda table: table["files"].extend(names))
    keys = "records", "rejected.tsv", "outputs"
    edit(foreign.work / ".ledger.json", lambda table: put(table, keys, names))
    foreign.run()


def test_folders_on_another_disk_work_and_keep_the_users_files(made, foreign, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    for name in ("text", "data-bin", "preprocessing"):
        (foreign.work / name).symlink_to((foreign.work / name).rename(disk / name))
    kept = [disk / "data-bin/mine.bin", disk / "text/empty", disk / "text/.thesis.partial"]
    for path in kept:
        path.touch()

    def claim(table):
        digest = TaskCache(Folder(foreign.work, WORK), RunOptions(1), set()).digest(kept[1])
        table["files"]["text/empty"] = [[0, 0, 0, 0], digest]
        table["records"]["rejected.tsv"]["outputs"] += ["data-bin/mine.bin", "text/empty"]

    edit(foreign.work / ".ledger.json", claim)
    forged = ["data-bin/mine.bin", "text/empty"]
    edit(foreign.work / ".preproc-run", lambda table: table["files"].extend(forged))
    foreign.run()
    assert foreign.redone() == set()
    foreign.run("splits.valid=", "steps.bpe.merges=10")
    assert not [*disk.glob("*/valid*")] and all(path.exists() for path in kept)
    assert (foreign.work / "text").is_symlink()


def test_a_folder_of_links_to_its_own_content_is_read(made, foreign):
    for name in made.results().keys() - {".lock"}:
        obstruct([foreign.work / name], "link", made.work / name)
    use(foreign.work)
    foreign.run()
    assert foreign.redone() == set()


@pytest.mark.parametrize("with_checksum", [True, False])
@pytest.mark.parametrize(
    ("record", "keys", "value"),
    [
        ("text/train.tokenize.en", ["facts", "lines_out"], 3),
        ("text/train.tokenize.en", ["facts", "lines_out"], 2**62),
        ("text/train.tokenize.en", ["seconds"], 1e308),
        ("text/train.clean.en", ["facts", "rejected"], {"empty": -1}),
        ("data-bin/train.en-de.en.bin", ["facts", "figures"], {}),
        ("data-bin/train.en-de.en.bin", ["facts", "figures", "tokens"], 10**400),
        ("text/parts/train.measured.json", ["facts", "figures"], {"": 1}),
        ("text/parts/train.measured.json", ["facts", "histograms", "en"], [1] * 999),
    ],
    ids=lambda value: str(value)[:30],
)
def test_wrong_figures_are_made_again(made, foreign, record, keys, value, with_checksum):
    def change(table):
        put(table["records"][record], keys, value)
        if not with_checksum:
            del table["records"][record]["checksum"]

    edit(foreign.work / ".ledger.json", change)
    (foreign.work / "rejected.tsv").unlink()
    foreign.run()
    assert foreign.results() == made.results()
    assert foreign.report["splits"] == made.report["splits"]


@pytest.mark.parametrize(
    ("name", "keys", "value"),
    [
        ("prepared.json", ["raw", "valid", "de"], "../../train.de"),
        ("prepared.json", ["texts", "train", "en"], "/dev/null"),
        ("prepared.json", ["texts", "../x"], {}),
        ("prepared.json", ["target"], "fr"),
        ("prepared.json", ["last_bpe", "en", "files", "codes"], ".."),
        ("prepared.json", ["last_bpe", "en", "settings"], {"do": "command", "command": "cat"}),
        ("prepared.json", ["version"], 10**30),
        ("preprocessing/pipeline.json", ["steps"], {}),
        ("preprocessing/pipeline.json", ["steps", "en", 0, "language"], "../en"),
        ("preprocessing/pipeline.json", ["steps", "en", 2, "files"], {}),
        ("preprocessing/pipeline.json", ["steps", "en", 2, "files", "codes"], "a\0"),
        ("preprocessing/pipeline.json", ["protected", "patterns"], ["("]),
        ("preprocessing/pipeline.json", ["protected", "terms"], [""]),
    ],
)
def test_an_absurd_entry_is_damage(foreign, name, keys, value):
    edit(foreign.work / name, lambda table: put(table, keys, value))
    with pytest.raises(PreprocError, match=f"{name} is damaged"):
        use(foreign.work)


@pytest.mark.parametrize(
    "harm",
    [
        os.mkfifo,
        os.mkdir,
        lambda path: path.write_bytes(b"x \xff\x81\n"),
        lambda path: path.write_text('{"x":' + "[" * 100_000),
        lambda path: path.write_text('{"x":' + "9" * 5000 + "}"),
    ],
)
def test_a_spoilt_file_is_named_and_then_made_again(made, foreign, harm):
    # Without digests, as the first release wrote it, each file's own check must notice.
    edit(foreign.work / "prepared.json", lambda table: table.pop("resources"))
    names = (
        *("data-bin/dict.en.txt", "data-bin/train.en-de.en.bin", "data-bin/train.en-de.en.idx"),
        "preprocessing/bpe.codes",
        *("preprocessing/truecase.en.model", "preprocessing/pipeline.json", "prepared.json"),
    )
    for name in names:
        path, aside = foreign.work / name, foreign.folder / "aside"
        path.rename(aside)
        harm(path)
        with pytest.raises(PreprocError, match=f"{name} is damaged"):
            use(foreign.work)
        path.rmdir() if path.is_dir() else path.unlink()
        aside.rename(path)
    for name in (*names, ".ledger.json"):
        (foreign.work / name).unlink()
        harm(foreign.work / name)
    foreign.run()
    assert foreign.results() == made.results()


def test_codes_that_were_cut_short_are_damaged(foreign):
    foreign.write("work/preprocessing/bpe.codes", ["#version: 0.2"])
    with pytest.raises(PreprocError, match=r"bpe\.codes is damaged"):
        use(foreign.work)


def test_a_full_folder_in_a_files_place_stays(foreign):
    (foreign.work / "report.html").unlink()
    foreign.write("work/report.html/notes", "mine")
    with pytest.raises(PreprocError, match=r"report\.html is damaged"):
        foreign.run()
    assert (foreign.work / "report.html/notes").exists()


PLUGIN = """import gzip, pathlib, preproc
@preproc.step
def mark(line: str, text: pathlib.Path) -> str:
    return line + gzip.decompress(text.read_bytes()).decode()
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [("mark.mine.py", PLUGIN.replace("line +", "'?' +")), ("mark.1-a.gz", gzip.compress(b"?"))],
    ids=["module", "file"],
)
def test_a_forged_copy_of_a_plugin_does_not_run(project, name, content):
    project.write("mine.py", PLUGIN)
    project.write("a.gz", gzip.compress(b"!"))
    project.pairs("train", [("a", "b")])
    step = {"do": "mark", "text": "a.gz"}
    project.recipe(step, plugins=["mine.py"], splits={"train": "train.{lang}"}).run()

    project.write(f"work/preprocessing/{name}", content)
    cache = TaskCache(Folder(project.work, WORK), RunOptions(1), set())
    for task in make_plan(load_recipe(project.path), RunOptions().reading).tasks:
        if task.outputs[0].name == name:
            cache.enter(task, cache.digests(task.inputs), cache.record_of(task).result, 0)
            assert cache.is_current(task)
    project.run()
    assert lines_of(project.work / "text/train.mark.en") == ["a!"]
