"""Any program as a step."""

import json
import shlex
import shutil
import sys

import pytest

import preproc
from preproc.errors import PreprocError
from tests.recipes import Project, lines_of

PYTHON = f"{shlex.quote(sys.executable)} -I -S -X utf8"
LINES = [f"строка {number}" for number in range(1, 301)]


@pytest.fixture
def run(project):
    project.write("a.ru", LINES)

    def run_command(command, keys=None, **options):
        step = {"do": "command", "command": command, "name": "mine"} | (keys or {})
        project.recipe(step, languages=["ru"], splits={"train": "a.ru"})
        return lines_of(project.run(**options).text("train", "ru"))

    return run_command


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_pool_gives_the_programs_lines(run, start_method):
    found = run("sed 's/^/{lang} $HOME | /'", jobs=2, chunk_size=999, start_method=start_method)
    assert found == [f"ru $HOME | {line}" for line in LINES]


@pytest.mark.parametrize("command", [r"sed 's/$/\r/'", """sh -c 'printf %s "$(cat)"'"""])
def test_crlf_and_a_missing_last_line_end_are_read_as_anywhere(run, command):
    assert run(command) == LINES


def test_the_program_starts_once_for_each_chunk(project, run):
    project.write("a.ru", LINES * 150)
    assert len(run("sh -c 'echo >> starts; cat'")) == 45_000
    assert lines_of(project.folder / "starts") == [""]


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("grep -v ' 217$'", "grep failed with exit status 1"),
        ("sed '/ 217$/d'", "sed wrote no line for one line"),
        ("sed '/ 217$/p'", "sed wrote more than one line for one line"),
        (r"sed '/ 217$/s/ /\xff/'", "its program wrote invalid UTF-8"),
        (
            r"""awk '$2 == 217 { print "no\033[1m" > "/dev/stderr"; exit 3 } 1'""",
            r"awk failed with exit status 3 .*its last message: no\\x1b\[1m",
        ),
    ],
)
def test_a_fault_names_the_step_and_the_line(project, run, command, message, jobs):
    with pytest.raises(PreprocError, match=rf"a\.ru, line 217: the step mine: {message}"):
        run(command, jobs=jobs, chunk_size=2000)
    assert not [*project.work.glob("text/*.*")]


def test_a_fault_of_several_lines_names_their_range(project, run):
    project.write("a.ru", ["a", "b", "c", "c"])
    with pytest.raises(PreprocError, match="line 3: the step mine: in the 2 lines from here, uniq"):
        run("uniq")


def test_a_hang_is_an_error(run):
    with pytest.raises(PreprocError, match="line 3: the step mine: sh timed out"):
        run("sh -c 'head -n 2; sleep 100'", {"timeout": 1})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("absent-program", "absent-program was not found"),
        ("", "the command is empty"),
        ("sed 'a", "cannot split"),
        ("cat | tr a b", r"no shell reads the \| in the command"),
        ("cat > out", "no shell reads the >"),
    ],
)
def test_a_wrong_command_is_refused_before_any_work(project, run, command, message):
    with pytest.raises(PreprocError, match=rf"steps\.1.*{message}"):
        run(command)
    assert not project.work.exists()


def test_a_script_starts_at_the_recipe_and_is_an_input(project, run, tmp_path_factory, monkeypatch):
    project.write("up.py", "import sys; sys.stdout.write(sys.stdin.read().upper())")
    assert run(f"{PYTHON} up.py", {"inverse": "rev"})[0] == "СТРОКА 1"
    assert preproc.Preprocessor(project.work, undo=True)("ab") == "ba"
    copy = Project(shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "copy"))
    copy.run("steps.1.timeout=5")
    assert copy.redone() == set()

    project.write("up.py", "import sys; sys.stdout.write(sys.stdin.read().title())")
    with pytest.raises(PreprocError, match=r"up\.py' has changed since .* set (\w+)=1") as refusal:
        preproc.Preprocessor(project.work)
    monkeypatch.setenv(str(refusal.value).split()[-1].removesuffix("=1"), "1")
    assert preproc.Preprocessor(project.work)("ab") == "Ab"
    assert run(f"{PYTHON} up.py")[0] == "Строка 1"


@pytest.mark.parametrize("command", ["sh -c './bin/own | cat'", "own", "~/bin/own"])
def test_a_script_is_watched_wherever_it_is_named(project, run, monkeypatch, command):
    monkeypatch.setenv("HOME", str(project.folder))
    monkeypatch.setenv("PATH", str(project.folder / "bin"), prepend=":")
    for word in ("один", "другой"):
        project.write("bin/own", f"#!/bin/sh\nsed 's/.*/{word}/'\n")
        (project.folder / "bin/own").chmod(0o755)
        assert run(command)[0] == word


def test_an_edited_module_redoes_the_step_and_its_log_does_not(project, run):
    project.write("tool.py", "import sys, words\nfor _ in sys.stdin: print(words.WORD)")
    command = f"sh -c '{shlex.quote(sys.executable)} -m tool | tee -a seen.txt'"
    for word in ("один", "другой"):
        project.write("words.py", f"WORD = {word!r}")
        assert run(command)[0] == word
    run(command)
    assert project.redone() == set()


def test_a_file_that_the_program_keeps_changing_does_not_stop_the_run(project, run):
    project.write("calls", "")
    assert (
        run("sh -c 'touch calls; echo x | dd of=calls status=none; cat'", chunk_size=999) == LINES
    )


def test_a_script_beside_the_recipe_needs_its_dot(project, run):
    project.write("own.sh", "#!/bin/sh\ncat\n")
    (project.folder / "own.sh").chmod(0o755)
    with pytest.raises(PreprocError, match=r"write \./own\.sh"):
        run("own.sh")


def test_a_moved_project_finds_its_script_and_no_other(project, run, tmp_path_factory, monkeypatch):
    project.write("up.py", "import sys; sys.stdout.write(sys.stdin.read().upper())")
    run(f"{PYTHON} up.py")
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    (elsewhere / "up.py").write_text("print('another script')")
    moved = project.folder.rename(elsewhere / "moved")
    assert preproc.Preprocessor(moved / "work")("да") == "ДА"
    (moved / "up.py").unlink()
    with pytest.raises(PreprocError, match=r"up\.py' has changed"):
        preproc.Preprocessor(moved / "work")
    (elsewhere / "up.py").unlink()
    with pytest.raises(PreprocError, match=r"not found; put 'up\.py' in the current folder"):
        preproc.Preprocessor(moved / "work")


def test_the_folder_that_an_earlier_release_stored_is_used(project, run, tmp_path_factory):
    project.write("up.py", "import sys; sys.stdout.write(sys.stdin.read().upper())")
    run(f"{PYTHON} up.py")
    (project.work / ".code-folders.json").unlink()
    (project.folder / "up.py").rename((home := tmp_path_factory.mktemp("home")) / "up.py")
    path = project.work / "preprocessing/pipeline.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"version": 2, "recipe_folder": str(home)})
    )
    assert preproc.Preprocessor(project.work, trust_code=True)("да") == "ДА"


def test_protected_text_follows_a_program_that_moves_it(project, run):
    run(r"sed -E 's/(.*) (.*)/\2 \1/'")
    done = project.run("protect.terms=['строка', '1']")
    assert lines_of(done.text("train", "ru"))[0] == "1 строка"
