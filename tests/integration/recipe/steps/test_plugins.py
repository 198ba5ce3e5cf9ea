"""Users' own functions get all that built-in steps get."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import preproc
from preproc.errors import PreprocError
from tests.processes import started, wait_until
from tests.recipes import Project, lines_of

MINE = """
import functools
from pathlib import Path
from typing import Literal

import preproc


def unshout(line, marks):
    return line.removesuffix("!" * marks).lower()


@preproc.step(inverse=unshout)
def shout(line: str, marks: int = 1) -> str:
    return line.upper() + "!" * marks


@preproc.step
def show(line, *, language, kind: Literal["a", "b"], limit: float = 1, words: list[str] = ["x"]):
    return f"{language} {kind} {limit} {words}"


@functools.cache
def words_in(path):
    return set(path.read_text().split())


@preproc.step
def mask(line: str, words: Path = Path("stop.txt")) -> str:
    return " ".join("_" if word in words_in(words) else word for word in line.split())


@preproc.pair_filter
def no_rooms(source: str, target: str, word: str = "room") -> bool:
    return word not in source
"""
PAIRS = [("good day", "добрый день"), ("room 12", "комната 12"), ("", "")]
TRAIN = {"train": "a.{lang}"}


@pytest.fixture
def mine(project):
    project.write("mine.py", MINE)
    project.pairs("a", PAIRS)

    def run(*steps, plugins=("mine.py",), overrides=(), tables=None, **options):
        project.recipe(*steps, **{"splits": TRAIN, "plugins": plugins} | (tables or {}))
        return project.run(*overrides, **options)

    return run


def texts(done, language="de"):
    return lines_of(done.text("train", language))


def one_step(project, body, decorator="step", parameters="line"):
    source = f"import preproc\n@preproc.{decorator}\ndef own({parameters}):\n    {body}\n"
    project.write("own.py", source)
    return project.recipe("own", splits=TRAIN, plugins=["own.py"])


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_pool_gives_the_same_lines_and_account(project, mine, start_method):
    pairs = [(f"room {n}" if n % 3 else f"line {n}", f"строка {n}") for n in range(300)]
    project.pairs("a", pairs)
    steps = "no-rooms", {"do": "shout", "marks": 2}
    done = mine(*steps, jobs=2, chunk_size=500, start_method=start_method)
    assert texts(done) == [f"СТРОКА {n}!!" for n in range(0, 300, 3)]
    assert [(row["line"], row["step"], row["reason"]) for row in project.rejected()] == [
        (str(n + 1), "no-rooms", "no-rooms") for n in range(300) if n % 3
    ]
    assert done.report["splits"]["train"]["rejected"] == 200
    assert done.report["signature"].startswith("en-de|no-rooms|shout(marks=2)|")


def test_a_marked_function_is_still_a_function():
    def double(line):
        return line * 2

    assert preproc.step(double)("a") == preproc.step(inverse=str)(double)("a") == "aa"
    for wrong in (lambda line: line, str.upper, "shout"):
        with pytest.raises(PreprocError, match="made with `def`"):
            preproc.step(wrong)


def test_keys_reach_the_function_as_their_types_also_when_stored(project, mine):
    done = mine({"do": "show", "kind": "b", "words": ["ü"]}, overrides=["steps.show.limit=inf"])
    assert texts(done)[0] == "de b inf ['ü']"
    assert preproc.Preprocessor(project.work, "en")("") == "en b inf ['ü']"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"do": "shout", "mark": 2}, "unknown key 'steps.1.mark'; did you mean 'marks'?"),
        ({"do": "shout", "marks": "2"}, "steps.1.marks: expected `int`, got `str`"),
        ({"do": "show"}, "steps.1: missing key `kind`"),
        ({"do": "show", "kind": "c"}, "steps.1.kind cannot be 'c'"),
        ({"do": "no_rooms"}, "did you mean 'no-rooms'?"),
        ({"do": "plugin"}, "steps.1.do cannot be 'plugin'"),
        ({"do": "no-rooms", "splits": ["test"]}, "test sets are never filtered"),
        ({"do": "no-rooms", "languages": ["en"]}, "it judges pairs"),
        ({"do": "mask"}, "stop.txt: No such file"),
    ],
)
def test_a_wrong_step_is_refused_before_any_work(project, mine, step, message):
    with pytest.raises(PreprocError) as caught:
        mine(step)
    assert message in str(caught.value) and not project.work.exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def own(:", r"cannot load own: SyntaxError: .*own.py, line 2"),
        ("x = 1\n1 / 0", r"ZeroDivisionError: division by zero \(own.py, line 3\)"),
        ("raise SystemExit", "cannot load own: SystemExit"),
        ("import helper", "No module named 'helper'.* add it to `plugins`"),
        ("def own(line): ...", "steps.1.do cannot be 'own'"),
        ("@preproc.step\ndef own(): ...", "must take a line first"),
        ("@preproc.pair_filter\ndef own(line): ...", "must take a source and a target first"),
        ("@preproc.step\ndef own(line, name='x'): ...", "every step has the key 'name'"),
        ("@preproc.step\ndef own(line, **more): ...", "by name, unlike"),
        ("@preproc.step\ndef own(line, x: 'Unknown' = 1): ...", "types of own cannot be checked"),
        ("@preproc.step(inverse=lambda line, y: line)\ndef own(line): ...", "needs 'y'"),
        ("@preproc.step(inverse='undo')\ndef own(line): ...", "must be the function that undoes"),
        ("@preproc.step\ndef shout(line): ...", "mine and own both offer 'shout'"),
    ],
)
def test_a_wrong_plug_in_is_one_clear_line(project, mine, source, message):
    project.write("own.py", f"import preproc\n{source}\n")
    with pytest.raises(PreprocError, match=message) as caught:
        mine("own", plugins=["mine.py", "own.py"])
    assert "\n" not in str(caught.value) and not project.work.exists()


@pytest.mark.parametrize("entry", ["absent.py", "absent", "absent.steps", "", "sys"])
def test_a_missing_plug_in_is_named(mine, entry):
    with pytest.raises(PreprocError, match=f"plugins: .*{entry}"):
        mine(plugins=[entry])


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("int(line)", r"raised ValueError: invalid literal .* \(own.py, line 4\)"),
        ("exit(3)", "raised SystemExit: 3"),
        (r"'a\nb'", "returned a line end"),
        (r"line + '\n'", "returned a line end"),
        (r"'a\rb'", "returned a line end"),
        ("None", "returned None, and must return a string"),
        ("line.split()", "returned a value of the type list"),
        (r"'\udc80'", "returned a lone surrogate"),
    ],
)
def test_a_fault_names_the_step_and_the_line(project, result, message, jobs):
    project.pairs("a", [("fine", "bad" if n == 150 else "gut") for n in range(1, 200)])
    one_step(project, f"return {result} if line == 'bad' else line")
    with pytest.raises(PreprocError, match=rf"a\.de, line 150: the step own {message}"):
        project.run(jobs=jobs, chunk_size=200)
    assert not [*project.work.glob("text/*.*")]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("1 / 0", "raised Zero"),
        ("None", "returned None"),
        ("0.5", "returned a value of the type float"),
    ],
)
def test_a_filter_must_say_true_or_false(project, result, message):
    project.pairs("a", PAIRS)
    one_step(project, f"return {result} if '12' in a else True", "pair_filter", "a, b")
    with pytest.raises(PreprocError, match=f"line 2: the step own {message}"):
        project.run()


def test_a_filter_may_answer_with_numpys_booleans_and_leaves_monolingual_text(project):
    project.pairs("a", PAIRS)
    one_step(project, "return __import__('numpy').int8(len(a)) > 0", "pair_filter", "a, b")
    done = project.run("splits.mono={files={de='a.de'}}")
    assert [split["kept"] for split in done.report["splits"].values()] == [2, 3]


def test_a_stray_cr_passes_through(project):
    project.pairs("a", [("a", "\rx\ry")])
    assert texts(one_step(project, "return line[::-1]").run()) == ["y\rx"]


def test_only_a_change_of_its_code_keys_or_files_redoes_a_step(project, mine, tmp_path_factory):
    project.write("stop.txt", "день")
    project.write("other.py", "")
    run = {"plugins": ["mine.py", "other.py"]}
    steps = {"do": "lowercase", "name": "first"}, "mask"
    assert texts(mine(*steps, **run))[0] == "добрый _"
    project.write("other.py", "x = 1")
    copy = Project(shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "copy"))
    copy.run()
    assert copy.redone() == set()

    project.write("stop.txt", "добрый")
    assert texts(mine(*steps, **run))[0] == "_ день"
    project.write("mine.py", MINE.replace('"_"', '"#"'))
    assert texts(mine(*steps, **run))[0] == "# день"
    assert "train mask de" in project.redone() and "train first en de" not in project.redone()


def test_a_changed_filter_is_redone(project, mine):
    assert texts(mine("no-rooms")) == ["добрый день", ""]
    assert texts(mine({"do": "no-rooms", "word": "day"})) == ["комната 12", ""]
    project.write("mine.py", MINE.replace("word not in", "word in"))
    assert texts(mine({"do": "no-rooms", "word": "day"})) == ["добрый день"]


def test_listed_files_import_each_other_and_shadow_nothing(project, mine):
    project.write(
        "colorsys.py", "from dataclasses import dataclass\n@dataclass\nclass A:\n x: 'int' = 7"
    )
    project.write(
        "own.py",
        "import preproc\n@preproc.step\ndef own(line):\n"
        " import colorsys\n return str(colorsys.A().x)",
    )
    done = mine("own", plugins=["own.py", "colorsys"], jobs=2, chunk_size=8, start_method="spawn")
    assert texts(done) == ["7"] * 3
    assert not hasattr(sys.modules.get("colorsys"), "A")


def test_an_installed_package_is_a_plug_in(project, mine, monkeypatch):
    project.write("site/kit/__init__.py", "from .inner import shout")
    project.write("site/kit/inner.py", MINE)
    monkeypatch.syspath_prepend(project.folder / "site")
    for entry in ("kit", "kit.inner"):
        assert (
            texts(mine("shout", plugins=[entry], jobs=2, chunk_size=8, start_method="spawn"))[0]
            == "ДОБРЫЙ ДЕНЬ!"
        )
    mine("shout", plugins=["kit"])
    # Python keeps the bytecode of a file that changes within a second and keeps its size.
    project.write("site/kit/inner.py", MINE.replace("upper", "title") + "\n")
    done = mine("shout", plugins=["kit"], jobs=2, chunk_size=8, start_method="spawn")
    assert texts(done)[0] == "Добрый День!"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plug_in_saved_on_windows(project, mine, encoding):
    project.write("mine.py", MINE.replace('"!"', '"！"').replace("\n", "\r\n").encode(encoding))
    assert texts(mine("shout"))[0] == "ДОБРЫЙ ДЕНЬ！"


def test_a_plug_in_hides_a_built_in_kind_of_its_name(project, mine):
    project.write("mine.py", MINE.replace("def shout", "def lowercase"))
    assert texts(mine("lowercase"))[0] == "ДОБРЫЙ ДЕНЬ!"
    assert preproc.Preprocessor(project.work, "en")("a") == "A!"


def test_protected_text_and_the_inverse(project, mine):
    done = mine({"do": "shout", "marks": 3}, tables={"protect": {"terms": ["день", "Day"]}})
    assert texts(done)[0] == "ДОБРЫЙ день!!!"
    assert preproc.Preprocessor(project.work, "en", undo=True)("GOOD Day!!!") == "good Day"


def test_a_killed_run_resumes(project, cli):
    project.pairs("a", [(f"line {n}", f"строка {n}") for n in range(600)])
    one_step(project, "__import__('time').sleep(0.002); return line.upper()")
    command = "run", "recipe.toml", "-j", 2, "--chunk-size", 400
    with started("preproc", *command, cwd=project.folder) as process:
        wait_until(lambda: [*project.work.glob("text/.train.own.en.resume")])
        os.kill(process.pid, signal.SIGKILL)
    assert b"resuming own after line" in cli(*command).stderr
    assert lines_of(project.work / "text/train.own.de") == [f"СТРОКА {n}" for n in range(600)]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("' '.join(line.split()[::-1])", "Боб 𪛕 𪛖 платит Алиса"),
        ("f'{line} {line[0]}'", "Алиса платит 𪛖 𪛕 Боб Алиса"),
    ],
)
def test_protected_text_follows_a_step_that_moves_or_repeats_it(project, result, expected):
    project.pairs("a", [("a", "Алиса платит 𪛖 𪛕 Боб")])
    done = one_step(project, f"return {result}").run("protect.terms=['Алиса', 'Боб']")
    assert texts(done) == [expected]


def test_a_step_may_not_drop_protected_text(project):
    project.pairs("a", PAIRS)
    one_step(project, "return line.encode('ascii', 'ignore').decode()")
    with pytest.raises(PreprocError, match=r"a\.de, line 2: the step own dropped .* 'комната'"):
        project.run("protect.terms=['комната']")


def test_a_table_keeps_its_order_and_a_set_has_one(project):
    project.pairs("a", PAIRS)
    one_step(project, "return ''.join(table)", parameters="line, table: dict, seen: set[str]")
    for table, expected in ("{sch=1, s=2}", "schs"), ("{s=2, sch=1}", "ssch"):
        assert texts(project.run(f"steps.1.table={table}", "steps.1.seen=['a']"))[0] == expected
    for seen in ([*"abcdef"], [*"fedcba"]):
        project.run("steps.1.table={}", f"steps.1.seen={seen}")
    assert project.redone() == set()


def test_a_default_gives_the_type_and_a_path_may_be_a_string(project):
    project.pairs("a", PAIRS)
    project.write("w.txt", "слово")
    parameters = "line, n=1, words: __import__('pathlib').Path = 'w.txt'"
    one_step(project, "return f'{n} {words.read_text()}'", parameters=parameters)
    assert texts(project.run("steps.1.n=2"))[0] == "2 слово"
    with pytest.raises(PreprocError, match=r"steps\.1\.n: expected `int \| float`, got `str`"):
        project.run("steps.1.n='2'")
    with pytest.raises(PreprocError, match="holds the work folder"):
        project.run("steps.1.words=.")


def test_an_unlisted_neighbour_is_refused_though_python_could_find_it(project, monkeypatch):
    project.pairs("a", PAIRS)
    project.write("neighbour.py", "")
    monkeypatch.syspath_prepend(project.folder)
    with pytest.raises(PreprocError, match=r"'neighbour'.* add it to `plugins`"):
        one_step(project, "import neighbour; return line").run()


def test_any_python_file_of_a_package_is_watched(project, mine, monkeypatch):
    source = "import preproc\n@preproc.step\ndef own(line):\n from .util import X\n return X"
    project.write("site/box/__init__.py", source)
    monkeypatch.syspath_prepend(project.folder / "site")
    for word in ("один", "другой"):
        project.write("site/box/util.py", f"X = {word!r}")
        done = mine("own", plugins=["box"], jobs=2, chunk_size=8, start_method="spawn")
        assert texts(done)[0] == word


def test_prints_stay_out_of_the_output(project, cli):
    project.pairs("a", PAIRS)
    one_step(project, "print('calling', flush=True); return line\nprint('loading')").run()
    assert b"loading" not in cli("run", "recipe.toml", "--dry-run").stdout
    command = f"{sys.executable} -m preproc apply work a.de 2>&-"
    output = subprocess.check_output(command, shell=True, cwd=project.folder)
    assert output == (project.folder / "a.de").read_bytes()
