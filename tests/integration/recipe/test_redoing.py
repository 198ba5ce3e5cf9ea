"""What is up to date is skipped, and a change redoes only what depends on it."""

import os
import shlex
import shutil
import sys

import pytest

import preproc
from preproc.errors import PreprocError
from preproc.files.writing.atomic import atomic_write
from preproc.files.writing.locking import lock_folder
from preproc.parsers.spacy_model import SpacyModel
from preproc.recipe import cache
from preproc.steps.registry import step_class
from preproc.workdir import WorkFolder
from tests.engines import by_reference
from tests.recipes import SPLITS, Project, lines_of


@pytest.fixture
def done(project):
    project.sample(60).recipe("tokenize", "clean", {"do": "bpe", "merges": 50}).run()
    return project


def test_nothing_is_redone_or_even_read(done, monkeypatch):
    monkeypatch.setattr(cache, "_hash", lambda *_: pytest.fail("a file was hashed"))
    by_reference(done.run)("train.epochs=99", "model.width=32", jobs=2)
    assert done.redone() == set()


def test_touching_or_copying_changes_nothing(done, tmp_path_factory):
    os.utime(done.folder / "train.de")
    copy = Project(tmp_path_factory.mktemp("elsewhere") / "copy")
    shutil.copytree(done.folder, copy.folder)
    for project in (done, copy):
        project.run()
        assert project.redone() == set()
    assert WorkFolder.load(copy.work).raw("test", "de").is_relative_to(copy.work)


def test_an_edit_that_keeps_size_and_time_is_seen(done):
    path = done.folder / "test.de"
    before = path.stat()
    path.write_bytes(b"X" + path.read_bytes()[1:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    done.run()
    assert done.redone() == {
        *("test tokenize en de", "test bpe de", "test binarize de", "test keep raw text en de"),
        *("test measure en de", "train overlap en de"),
        *("test check test.{lang} en de", "check sides"),
    }


def test_a_setting_redoes_what_follows_it_as_a_fresh_run_would(done):
    done.run("steps.bpe.merges=20")
    assert {"learn bpe.codes en de", "valid bpe en", "train binarize de"} <= done.redone()
    assert not [step for step in done.redone() if "tokenize" in step or "clean" in step]
    updated = done.results()
    shutil.rmtree(done.work)
    done.run("steps.bpe.merges=20")
    assert done.results() == updated


def test_a_change_without_effect_stops_there(done):
    done.run("steps.clean.max=200")
    assert done.redone() == {"train clean en de", "trace examples", "list rejected"}


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_text("damaged\n")])
def test_a_harmed_output_is_made_again(done, harm):
    before = done.results()
    harm(done.work / "text/train.bpe.de")
    harm(done.work / "data-bin/valid.en-de.en.idx")
    done.run()
    assert done.redone() == {"train bpe de", "valid binarize en"}
    assert done.results() == before


def test_a_damaged_ledger_only_costs_the_work(done):
    before = done.results()
    (done.work / ".ledger.json").write_text("{")
    done.run()
    assert done.results() == before and "train tokenize en de" in done.redone()


def test_a_file_that_a_step_reads_is_an_input(done):
    shutil.copy(done.work / "preprocessing/bpe.codes", done.folder / "codes")
    done.run("steps.bpe.codes=codes")
    assert done.redone() == {"copy codes"}
    done.write("codes", lines_of(done.folder / "codes")[:10])
    done.run("steps.bpe.codes=codes")
    assert "train bpe en" in done.redone()


def test_files_of_an_earlier_recipe_go_but_not_the_users(done):
    done.write("work/text/notes.txt", "mine")
    done.write("work/text/test.bpe.de", "edited")
    done.run("splits.test=", "splits.train=work/../work/text/train.clean.{lang}", "steps=[]")
    assert not [*done.work.glob("data-bin/test*"), *done.work.glob("text/*.tokenize.*")]
    for name in ("notes.txt", "test.bpe.de", "train.clean.en"):
        assert (done.work / "text" / name).exists()


def test_no_ids_of_an_earlier_dictionary_stay_unnoticed(done, capsys):
    done.write("work/data-bin/test.en-de.en.bin", "damaged")
    done.run("splits.test=")
    assert not [*done.work.glob("data-bin/test*")] and "also holds" not in capsys.readouterr().err
    (done.work / ".ledger.json").unlink()
    done.run("splits.test=", "splits.valid=")
    assert "also holds valid.en-de.de.bin, valid.en-de.en.bin," in capsys.readouterr().err


def test_a_parsers_script_starts_at_the_recipe_and_is_an_input(project, tmp_path_factory):
    script = "import sys\nfor line in sys.stdin: print(f'(ROOT (LABEL {line.strip()}))')"
    project.write("parser.py", script)
    project.pairs("a", [("word", "Wort")])
    parse = {"do": "parse", "command": f"{shlex.quote(sys.executable)} parser.py"}
    project.recipe(parse, splits={"train": "a.{lang}"}).run()
    copy = Project(shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "copy"))
    copy.run()
    assert copy.redone() == set()
    copy.write("parser.py", script.replace("LABEL", "NEW"))
    copy.run()
    assert lines_of(copy.work / "text/train.parse.de_trees") == ["(ROOT (NEW Wort))"]


def test_a_parsers_model_starts_at_the_recipe_and_is_an_input(project):
    pytest.importorskip("en_core_web_sm")
    shutil.copytree(SpacyModel.find("en").folder, project.folder / "mine")
    project.write("a.en", ["It works ."])
    project.recipe({"do": "parse", "model": "mine"}, languages=["en"], splits={"train": "a.en"})
    project.run()
    project.write("mine/parser/model", "cut short")
    with pytest.raises(PreprocError, match="cannot load the spaCy model"):
        project.run()


def test_what_a_killed_run_of_another_recipe_left_goes(done):
    for name in (".train.old.en.partial", ".train.old.en.resume", "parts/.1.train.old.en.partial"):
        done.write(f"work/text/{name}", "half")
    with atomic_write(done.work / "text/mine"):
        done.run()
        assert [path.name for path in (done.work / "text").rglob(".*")] == [".mine.partial"]


def test_a_failed_run_leaves_data_bin_as_it_was(done):
    def data_bin():
        return {path.name: path.read_bytes() for path in done.work.glob("data-bin/[!.]*")}

    before = data_bin()
    obstacle = done.work / "data-bin/.staged/.test.en-de.de.bin.partial"
    (obstacle / "mine").mkdir(parents=True)
    with pytest.raises(PreprocError, match="it is a folder"):
        done.run("steps.bpe.merges=20")
    assert data_bin() == before
    with pytest.raises(PreprocError, match="no finished preparation"):
        WorkFolder.load(done.work)
    shutil.rmtree(obstacle)
    done.run("steps.bpe.merges=20")
    assert [step for step in done.redone() if "binarize" in step] == ["test binarize de"]
    assert data_bin() != before and sorted(os.listdir(done.work / "data-bin")) == sorted(before)


def test_a_dry_run_lists_the_work_and_does_none(done, cli):
    before = done.results()
    listing = cli("run", "recipe.toml", "--dry-run", "--set", "steps.bpe.merges=20").stdout.decode()
    assert "up to date  train: clean (en, de) -> work/text/train.clean.en" in listing
    assert "to do       valid: bpe (de)" in listing
    assert done.results() == before
    cli("run", "recipe.toml", "--dry-run", "--workdir", "new")
    assert not (done.folder / "new").exists()


def test_a_second_run_is_told_of_the_first(done, cli):
    with lock_folder(done.work):
        assert b"another run is using work" in cli("run", "recipe.toml", status=1).stderr


DICTIONARIES = "dictionary en", "dictionary de"
LEARNING = "learn bpe.codes en de", "learn bpe.en.vocabulary en", "learn bpe.de.vocabulary de"
SEGMENTING = [f"{split} bpe {language}" for split in SPLITS for language in ("en", "de")]


@pytest.mark.parametrize(
    ("kind", "redone"),
    [
        ("clean", {"train clean en de", "list rejected", "trace examples"}),
        ("tokenize", {*DICTIONARIES, *(f"{split} tokenize en de" for split in SPLITS)}),
        ("bpe", {*DICTIONARIES, *LEARNING, *SEGMENTING}),
    ],
)
def test_a_new_revision_redoes_its_step_and_a_release_nothing(done, monkeypatch, kind, redone):
    monkeypatch.setattr(preproc, "__version__", "99")
    done.run()
    assert done.redone() == set()
    monkeypatch.setattr(step_class(kind), "revision", step_class(kind).revision + 1)
    done.run()
    assert done.redone() == redone
