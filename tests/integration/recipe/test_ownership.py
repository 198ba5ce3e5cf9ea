"""A run replaces and removes only what it made, in any folder and after any kill."""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from preproc.errors import PreprocError
from tests.recipes import Project, lines_of

RELEASES = Path(__file__).parents[2] / "compatibility"
FORMATS = {"formats": ["data-bin", "text", "jsonl"]}
CHANGE = "steps.bpe.merges=5"


@pytest.fixture
def small(project):
    splits = {"train": "train.{lang}", "valid": "valid.{lang}"}
    return project.sample(8).recipe({"do": "bpe", "merges": 9}, splits=splits, output=FORMATS)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_any_name_that_the_user_has_is_refused_before_any_change(small):
    small.run()
    names = [*small.results(), "report.json", "report.html", ".ledger.json"]
    for number, name in enumerate(sorted({*names} - {".lock", ".preproc-run"})):
        small.work = small.folder / str(number)
        small.write(f"{number}/{name}", "mine\n")
        before = snapshot(small.work)
        with pytest.raises(PreprocError, match=f"{name} exists already"):
            small.run()
        assert snapshot(small.work) == before


def test_the_project_folder_may_be_the_work_folder(small):
    small.work = small.folder
    mine = ["text/notes.en", "final/mine.jsonl", "data-bin/dict.fr.txt", "preprocessing/bpe.py"]
    for name in mine:
        small.write(name, "mine\n")
    small.run()
    small.run(CHANGE, "splits.valid=", 'output.formats=["data-bin"]')
    assert all(lines_of(small.folder / name) == ["mine"] for name in mine)
    assert os.listdir(small.work / "final") == ["mine.jsonl"]
    # A name that the run gave up is the user's again.
    small.write("final/train.en", "mine\n")
    with pytest.raises(PreprocError, match=r"final/train\.en exists already"):
        small.run()


def test_a_source_is_safe_under_a_recorded_name(small):
    small.run()
    small.write("work/report.json", ['{"en": "a", "de": "b"}'])
    with pytest.raises(PreprocError, match=r"report\.json is a source"):
        small.run("splits.train=work/report.json")


@pytest.mark.parametrize("target", ["mine", "other/final"])
def test_no_record_reaches_through_a_link(small, target):
    small.run()
    shutil.copytree(small.work, small.folder / "other", copy_function=shutil.copy)
    shutil.copytree(small.work / "final", small.folder / "mine", copy_function=shutil.copy)
    shutil.rmtree(small.work / "final")
    (small.work / "final").symlink_to(small.folder / target)
    before = snapshot(small.folder / target)
    with pytest.raises(PreprocError, match=r"final/\S+ exists already"):
        small.run(CHANGE)
    small.run('output.formats=["data-bin"]')
    assert snapshot(small.folder / target) == before


@pytest.mark.parametrize("is_moved_later", [False, True])
def test_subfolders_on_another_disk_survive_a_copy_and_damage(small, is_moved_later):
    if is_moved_later:
        small.run()
    for name in "text", "data-bin", "final", "preprocessing":
        (small.work / name).mkdir(parents=True, exist_ok=True)
        (small.work / name).symlink_to((small.work / name).rename(small.folder / f"disk-{name}"))
    small.run(CHANGE)
    text = lines_of(small.work / "final/train.en")
    for keeps_links in True, False:
        small.work = shutil.copytree(small.work, small.folder / str(keeps_links), keeps_links)
        (small.work / "final/train.en").write_text("damaged\n")
        small.run(CHANGE)
        assert lines_of(small.work / "final/train.en") == text


@pytest.mark.parametrize("lost", [".*", ".preproc-*", ".ledger.json"])
def test_a_copy_without_its_dot_files_is_recognised(small, lost):
    small.run()
    small.work = shutil.copytree(
        small.work, small.folder / "copy", ignore=shutil.ignore_patterns(lost)
    )
    small.run(CHANGE)
    assert len(lines_of(small.work / "preprocessing/bpe.codes")) == 1 + 5


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_work_folder_is_recognised_but_not_the_users_files_in_it(tmp_path, release):
    shutil.copytree(RELEASES / release / "bpe", tmp_path / "bpe")
    for path in (RELEASES / release).glob("*.[ed][ne]"):
        shutil.copy(path, tmp_path)
    project = Project(tmp_path / "bpe")
    shutil.rmtree(project.work / "model")
    project.write("work/final/train.en", "mine\n")
    with pytest.raises(PreprocError, match=r"final/train\.en exists already, "):
        project.run('output.formats=["data-bin", "text"]')
    project.run(CHANGE)
    assert len(lines_of(project.work / "preprocessing/bpe.codes")) == 1 + 5


def is_killed_at_rename(number, project, *overrides):
    if not (child := os.fork()):
        calls, replace = count(), os.replace

        def dying(*paths):
            replace(*paths)
            if next(calls) == number:
                os._exit(9)

        os.replace = dying
        try:
            project.run(*overrides)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def test_a_run_that_is_killed_at_any_rename_goes_on(project):
    project.sample(4).recipe(splits={"train": "train.{lang}"}, output={"formats": ["text"]}).run()
    expected = project.results()
    for number in count():
        shutil.rmtree(project.work)
        if not is_killed_at_rename(number, project):
            break
        project.run()
        assert project.results() == expected
    assert number > 10


def test_wildcards_skip_all_that_is_stored_beside_the_sources(project):
    project.work = project.folder
    project.write("text/a.json", ['{"en": "a", "de": "b"}'])
    shutil.copytree(RELEASES / "0.2.0/bpe/work", project.folder / "old")
    shutil.copytree(RELEASES / "0.2.0/export", project.folder / "export")
    project.write("old/model/scores.json", ['{"en": "x", "de": "y"}'])
    project.recipe(splits={"train": "**/*.json"})
    for _ in range(2):
        assert lines_of(project.run().text("train", "de")) == ["b"]
