"""Runs the manual: its `sh` and `python` blocks, in a folder that `preproc init` made."""

import re
import shutil
import subprocess
import sys

import pytest

from preproc.cli.main import preproc
from tests.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The sample, already trained on."""
    folder = tmp_path_factory.mktemp("project")
    subprocess.run(
        "preproc init . && preproc train recipe.toml", shell=True, cwd=folder, check=True
    )
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_examples_run(page, project, tmp_path):
    folder = shutil.copytree(project, tmp_path / "project")
    for language, code in blocks(page, "sh", "python"):
        runner = ["bash", "-e"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*runner, "-c", code], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pages
def test_commands_that_cannot_run_here_have_real_names_and_options(page):
    targets = re.findall(r"^([\w-]+):.*##", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for _, code in blocks(page, "console"):
        assert set(re.findall(r"^\$? ?make ([a-z][\w-]*)", code, re.MULTILINE)) <= {
            *targets,
            "help",
        }
        for name, rest in re.findall(
            r"(?:^|[$|] )preproc ([a-z-]+)([^|\n'#]*)", code, re.MULTILINE
        ):
            command = preproc.get_command(preproc.make_context("", [name]), name)
            known = {each for param in command.params for each in param.opts + param.secondary_opts}
            assert set(re.findall(r" (--?[a-z][\w-]*)", rest)) <= known | {"--help"}


@pages
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link
