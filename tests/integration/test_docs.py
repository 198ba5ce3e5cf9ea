"""Runs the manual: its `sh` and `python` blocks, in a folder that `preproc init` made.

A block that starts with `# Save as NAME` is written to that file instead.
"""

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
def test_examples_run(page, project, tmp_path, monkeypatch):
    folder = shutil.copytree(project, tmp_path / "project")
    for language, code in blocks(page, "sh", "python", "toml"):
        if edit := re.match(r"# (Save as|Add to KINDS in) (\S+)\n", code):
            path = folder / edit[2]
            if edit[2].startswith("preproc/") and not (folder / "preproc").exists():
                shutil.copytree(ROOT / "preproc", folder / "preproc")
                monkeypatch.setenv("PYTHONPATH", str(folder))
            if edit[1] != "Save as":
                code = path.read_text().replace("\nKINDS = {\n", "\nKINDS = {\n" + code)
            path.write_text(code)
            continue
        if language == "toml":
            continue
        runner = ["bash", "-e", "-o", "pipefail"] if language == "sh" else [sys.executable]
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
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
