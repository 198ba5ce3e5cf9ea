"""A new project, and the same bytes from every way of running it."""

import subprocess

import pytest

from tests.engines import by_reference
from tests.recipes import SAMPLE, lines_of
from tests.reruns import comparison


@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        ([], ["clean", "learn-sentencepiece", *["sentencepiece"] * 6]),
        (["--moses"], ["tokenize", "clean", "learn-bpe", "bpe", "bpe", "vocab", *["bpe"] * 4]),
    ],
)
def test_a_new_project_runs_both_ways(cli, tmp_path, warm_path, flags, steps):
    cli("init", "demo", *flags)
    made = subprocess.run(
        ["make", "-j2", "data", "steps"], cwd=tmp_path / "demo", capture_output=True
    )
    assert made.returncode == 0, made.stderr.decode()
    for folder in ("work", "steps"):
        assert (tmp_path / "demo" / folder / "data-bin/valid.en-de.de.bin").stat().st_size
    assert b"up to date" in cli("run", "demo/recipe.toml").stderr

    (tmp_path / "demo/data/test.de").touch()
    again = subprocess.run(["make", "steps"], cwd=tmp_path / "demo", capture_output=True, text=True)
    commands = [line.split()[1] for line in again.stdout.splitlines() if line.startswith("preproc")]
    assert commands == [*steps, "binarize"]


def test_init_changes_no_file(cli, project):
    cli("init", ".")
    project.write("data/train.de", "mine\n")
    project.path.unlink()
    assert b"data/train.de exists already" in cli("init", ".", status=1).stderr
    assert lines_of(project.folder / "data/train.de") == ["mine"] and not project.path.exists()


def test_the_sample_has_what_real_text_has_and_no_leak():
    for language, marks in {"en": "\"',?!(1é-", "de": "„“,?!(1ßäÄ"}.items():
        train = SAMPLE[f"train.{language}"].decode()
        assert set(marks) <= set(train)
        held = (SAMPLE[f"valid.{language}"] + SAMPLE[f"test.{language}"]).decode()
        assert set(train.splitlines()).isdisjoint(held.splitlines())


def test_a_pool_and_the_reference_engine(project):
    compare = comparison(project)
    compare(jobs=2, chunk_size=3000)
    by_reference(compare)()
