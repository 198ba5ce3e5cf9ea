"""Runs the manual: its `sh` and `python` blocks, in a folder that `preproc init` made.

A block that starts with `# Save as NAME` is written to that file instead, and one that starts
with `# Add to LIST in NAME` goes into that list or dict.
A `text` block right after a block is what that block prints, on stdout and stderr together.
There, `...` stands for any text within its line, and a line of `...` alone for any lines.
"""

import os
import re
import shutil
import subprocess
import sys
from subprocess import DEVNULL, PIPE, STDOUT

import pytest

from preproc.cli.main import preproc
from tests.processes import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
# What stands in for a progress bar off a terminal, and appears only on a slow machine.
PROGRESS = re.compile(r"^.* \[[\d:]+[<,].*(/s|s/\w+)\b.*\]\n", re.MULTILINE)


def blocks(page, *languages):
    """The language, the code and the output (or "") of each block in one of `languages`."""
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in languages]


def shows(expected, printed):
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + " *\n"
        for line in map(str.rstrip, expected.splitlines())
    )
    return bool(re.fullmatch(pattern, PROGRESS.sub("", printed)))


@pytest.mark.parametrize(
    ("expected", "is_right"),
    [
        ("a (1)\nb\nc\n", True),
        ("a (...)\n...\n", True),
        ("...\nb\n...\nc\n", True),
        ("a (1)\nb\n", False),
        ("a (2)\n...\n", False),
        ("a...\nc\n", False),
    ],
)
def test_only_dots_and_progress_leave_output_unchecked(expected, is_right):
    printed = "a (1)\nb\ntrain:  50% 5/10 [00:15<00:15,  3.00s/update, loss 2]\nc\n"
    assert shows(expected, printed) == is_right


def check_block(language, code, output, folder):
    runner = ["bash", "-e", "-o", "pipefail"] if language == "sh" else [sys.executable]
    # Unbuffered, so that the two streams mix as on a terminal.
    options = {"cwd": folder, "env": os.environ | {"PYTHONUNBUFFERED": "1"}}
    done = subprocess.run(
        [*runner, "-c", code], stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, **options
    )
    printed = done.stdout.decode(errors="replace")
    assert done.returncode == 0, f"{code}\n{printed}"
    assert not output or shows(output, printed), f"{code}\nprinted:\n{printed}"


@pytest.fixture(scope="module")
def project(tmp_path_factory, warm_preproc):
    """The folder in which the README's first example has trained on the sample."""
    folder = tmp_path_factory.mktemp("readme")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(warm_preproc.parent), prepend=os.pathsep)
        check_block(*blocks(README, "sh")[0], folder)
    (recipe,) = folder.glob("*/recipe.toml")
    return recipe.parent


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_examples_run(page, project, tmp_path, monkeypatch, warm_path):
    folder = shutil.copytree(project, tmp_path / "project")
    examples = blocks(page, "sh", "python", "toml")
    if page == README:
        examples.remove(blocks(README, "sh")[0])  # `project` has checked it
    for language, code, output in examples:
        if edit := re.match(r"# (?:Save as|Add to (\w+) in) (\S+)\n", code):
            path = folder / edit[2]
            if edit[2].startswith("preproc/") and not (folder / "preproc").exists():
                shutil.copytree(ROOT / "preproc", folder / "preproc")
                monkeypatch.setenv("PYTHONPATH", str(folder))
            if edit[1]:
                start, rest = re.split(rf"(?m)(?<=^{edit[1]} = [{{\[]\n)", path.read_text())
                code = start + code + rest
            path.write_text(code)
        elif language != "toml":
            check_block(language, code, output, folder)


@pages
def test_commands_that_cannot_run_here_have_real_names_and_options(page):
    rules = "".join((ROOT / name).read_text() for name in ("Makefile", "tests/benchmarks/Makefile"))
    targets = re.findall(r"^([\w-]+):.*##", rules, re.MULTILINE)
    for _, code, _ in blocks(page, "console"):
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
