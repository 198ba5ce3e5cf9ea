import gc
import gzip
import multiprocessing
import os
import random
import threading
from contextlib import ExitStack
from pathlib import Path
from socket import socketpair
from subprocess import PIPE

import pytest

from preproc.engine import resume
from preproc.engine.executors.pool_worker import START_METHODS
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.files.reading import ReadOptions
from preproc.files.reading.reader import read_all
from preproc.native.choice import using_engine
from preproc.stages.lines import LinePass, LineStage
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.options import SegmenterOptions
from preproc.text.bpe.segmenter import SegmenterSpec
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.tokenizer import TokenizerSpec
from tests.processes import PATIENCE, started, wait_until
from tests.stages import Obey
from tests.strategies import random_lines

# The default would depend on the threads that other tests have left.
POOL = RunOptions(jobs=2, chunk_size=16, start_method="fork")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    with open(name, "wb") as file:
        file.write(content)
    return name


def through_a_pipe(content):
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", content), daemon=True).start()
    return "pipe"


SOURCES = {
    "file": lambda text: write("in", text),
    "pipe": through_a_pipe,
    "gzip": lambda text: write("in", gzip.compress(text)),
}


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("options", "engine"),
    [
        (RunOptions(jobs=1, chunk_size=1), "native"),
        (RunOptions(jobs=2, chunk_size=1, start_method="fork"), "native"),
        (RunOptions(jobs=5, chunk_size=333, start_method="fork"), "native"),
        (RunOptions(jobs=2, chunk_size=1000, start_method="spawn"), "native"),
        (RunOptions(jobs=2, chunk_size=1000), "reference"),
    ],
    ids=["inline", "lines", "five", "spawn", "reference"],
)
def test_the_same_bytes_however_it_is_run(options, engine, source, dropout):
    lines = random_lines(random.Random(0), 300)
    text = "\r\n".join(lines).encode("utf-8-sig")
    codes = Codes(b"M r\nN o</w>\n& a\n&a p\n&ap o\n")
    steps = (
        TokenizerSpec(TokenizerOptions()),
        SegmenterSpec(SegmenterOptions(codes, dropout=dropout)),
    )
    wanted = run(
        LineStage([LinePass(steps, True)]),
        [write("whole", text)],
        ["wanted"],
        RunOptions(jobs=1),
    )

    with using_engine(engine):
        steps[0].load()  # so that forked workers need not compile sacremoses' patterns
        found = run(LineStage([LinePass(steps, True)]), [SOURCES[source](text)], ["found"], options)

    assert found.lines == wanted.lines == 300
    assert read_all("found") == read_all("wanted")
    assert found.total.counts[0].items() == wanted.total.counts[0].items()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("chunk_size", [1, 50, 10**6])
def test_sides_are_cut_at_the_same_lines(source, chunk_size):
    left, right = [b"a" * (n % 7) for n in range(99)], [b"b" * (n * n % 90) for n in range(1, 100)]
    inputs = [
        write("left", b"\n".join([*left, b"", b" ", b""])),
        SOURCES[source](b"\n".join(right)),
    ]
    run(Obey(), inputs, ["one", "two"], RunOptions(jobs=2, chunk_size=chunk_size))
    assert read_all("one") == b"".join(b"%d %b\n" % each for each in enumerate(left))
    assert read_all("two") == b"".join(b"%d %b\n" % each for each in enumerate(right))


def test_sides_of_different_length_name_both_counts():
    with pytest.raises(PreprocError, match="left has 30 lines but right has 33 lines"):
        run(
            Obey(), [write("left", b"a\n" * 30), write("right", b"b\n" * 30 + b"\n\nb")], "xy", POOL
        )
    assert sorted(os.listdir()) == ["left", "right"]


@pytest.mark.parametrize("numbering", [True, False])
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"caf\xe9", "line 41: not valid UTF-8"),
        (b"x" * 101, "line 41: longer than 100 bytes"),
        (b"x" * 9999, "line 41: longer than 100 bytes"),
        (b"die", r"lines 41 to 4\d: these killed their worker 4 times, with signal 9"),
        (b"exit", r"lines 41 to 4\d: these killed their worker 4 times, with exit status 0"),
        (b"vanish", r"line 41: obey turned the \d line\(s\) from here into"),
    ],
    ids=["invalid", "long", "endless", "deadly", "exits", "lost"],
)
def test_a_failure_names_its_lines_and_changes_nothing(line, message, source, numbering):
    path = SOURCES[source](b"fifteen letters\n" * 40 + line + b"\n" + b"fifteen letters\n" * 40)
    options = RunOptions(jobs=2, chunk_size=16, reading=ReadOptions(max_line_bytes=100))
    with pytest.raises(PreprocError, match=f"{path}, {message}"):
        run(Obey(numbering=numbering), [path], [write("out", b"before\n")], options)
    assert read_all("out") == b"before\n"
    assert sorted(os.listdir()) == sorted([path, "out"])


def test_a_bug_in_a_worker_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError, match=r"(?s)asked to.*In a worker.*stages\.py"):
        run(Obey(), [write("in", b"raise\n" * 20)], ["out"], POOL)


@pytest.mark.parametrize("method", START_METHODS)
@pytest.mark.parametrize("source", SOURCES)
def test_a_killed_workers_chunks_are_redone(source, method, capfd):
    lines = [b"die-once %d" % n if n % 10 == 0 else b"fine" for n in range(50)]
    options = RunOptions(jobs=2, chunk_size=16, start_method=method)
    outcome = run(Obey(), [SOURCES[source](b"\n".join(lines))], ["out"], options)
    assert read_all("out") == b"".join(b"%d %b\n" % each for each in enumerate(lines))
    assert sum(outcome.total) == sum(map(len, lines)) + 50
    assert capfd.readouterr().err.count("a worker died (signal 9)") == 5


@pytest.mark.parametrize("method", START_METHODS)
def test_a_run_leaves_no_descriptor_open(method):
    gc.collect()
    before = set(os.listdir("/dev/fd"))
    options = RunOptions(jobs=2, chunk_size=16, start_method=method)
    run(Obey(), [write("in", b"die-once witness\n" + b"a\n" * 99)], ["out"], options)
    assert set(os.listdir("/dev/fd")) <= before


def test_an_input_that_changes_meanwhile_is_an_error():
    class Meddling(Obey):
        def merge(self, total, summary):
            os.utime("in", ns=(0, 0))

    with pytest.raises(PreprocError, match="in changed while it was being read"):
        run(Meddling(), [write("in", b"a\n")], ["out"], POOL)


def test_an_input_that_is_replaced_meanwhile_is_an_error():
    class Replacing(Obey):
        def merge(self, total, summary):
            os.replace(write("new", b"longer\n" * 99), "in")

    with pytest.raises(PreprocError, match="in: it has changed"):
        run(Replacing(), [write("in", b"a\n" * 99)], ["out"], RunOptions(jobs=1, chunk_size=16))


def test_one_writer_may_feed_both_sides():
    def feed():
        with open("right", "wb") as right, open("left", "wb") as left:
            left.write(b"a\n")
            right.write(b"b\n")

    os.mkfifo("left")
    os.mkfifo("right")
    threading.Thread(target=feed, daemon=True).start()
    run(Obey(), ["left", "right"], ["one", "two"], POOL)
    assert read_all("one") + read_all("two") == b"0 a\n0 b\n"


@pytest.mark.parametrize("heavy", [0, 1])
def test_one_writer_may_be_far_ahead_on_one_side(heavy):
    """The light side's lines wait in the writer's buffer while the heavy side fills its pipe."""
    sides = [b"a\n", b"a\n"]
    sides[heavy] = b"b" * 9999 + b"\n"

    def feed():
        with open("left", "wb") as left, open("right", "wb") as right:
            for _ in range(500):
                left.write(sides[0])
                right.write(sides[1])

    os.mkfifo("left")
    os.mkfifo("right")
    threading.Thread(target=feed, daemon=True).start()
    run(Obey(numbering=False), ["left", "right"], ["one", "two"], RunOptions(jobs=1))
    assert [read_all("one"), read_all("two")] == [side.upper() * 500 for side in sides]


def test_a_side_that_is_ahead_may_be_a_socket():
    ours, theirs = socketpair()
    os.mkfifo("left")

    def feed():
        with ours, open("left", "wb") as left:
            ours.sendall((b"b" * 9999 + b"\n") * 500)
            left.write(b"a\n" * 500)

    threading.Thread(target=feed, daemon=True).start()
    command = "preproc", "clean", "-q", "left", "-", "-s", "en", "-t", "de", "-o", "out"
    with theirs, started(*command, stdin=theirs, cwd=".") as clean:
        assert (clean.wait(PATIENCE), clean.stderr.read()) == (0, b"")
    assert read_all("out.en") == b"a\n" * 500


def test_one_reader_may_take_both_sides():
    os.mkfifo("left")
    os.mkfifo("right")
    inputs = [write(name, (name.encode() * 99 + b"\n") * 30_000) for name in "ab"]
    with (
        open("out", "wb") as out,
        started("paste", "left", "right", stdout=out, cwd=".") as paste,
    ):
        run(Obey(numbering=False), inputs, ["left", "right"], RunOptions(jobs=1, chunk_size=10**7))
        assert paste.wait() == 0
    assert read_all("out") == (b"A" * 99 + b"\t" + b"B" * 99 + b"\n") * 30_000


@pytest.mark.parametrize("method", START_METHODS)
@pytest.mark.parametrize("route", ["direct", "pipe to a filter", "socket to a filter"])
def test_an_input_ends_when_the_caller_closes_it(route, method):
    """The writing end is open while the workers start, and none of them may hold on to it."""
    reading, writing = [end.detach() for end in socketpair()] if "socket" in route else os.pipe()
    os.write(writing, b"a\n" * 99)

    def close_once_workers_run():
        wait_until(lambda: os.path.exists(".out.partial") and os.path.getsize(".out.partial"))
        os.close(writing)

    threading.Thread(target=close_once_workers_run, daemon=True).start()
    with ExitStack() as stack:
        stack.callback(os.close, reading)
        if route != "direct":
            reading = stack.enter_context(
                started("cat", stdin=reading, stdout=PIPE)
            ).stdout.fileno()
        options = RunOptions(jobs=2, chunk_size=16, start_method=method)
        assert run(Obey(), [f"/dev/fd/{reading}"], ["out"], options).lines == 99


def test_a_worker_of_the_callers_own_pool_may_have_workers():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(run, (Obey(), [write("in", b"a\n" * 99)], ["out"], POOL)).lines == 99


@pytest.mark.parametrize("outputs", [["out", "./out"], ["-", "/dev/stdout"]], ids=str)
def test_two_outputs_cannot_share_a_name(outputs):
    with pytest.raises(PreprocError, match="two outputs"):
        run(Obey(), [write("in", b"a\n")] * 2, outputs, POOL)


class TestResume:
    TEXT = b"".join(b"line %d\n" % n for n in range(100))

    @pytest.fixture(autouse=True)
    def saving_after_each_chunk(self, monkeypatch):
        for wait in ("FIRST_SAVE_SECONDS", "SAVE_SECONDS", "PATIENCE", "CATCH_UP"):
            monkeypatch.setattr(resume, wait, 0)

    def interrupt(self, monkeypatch, stage, inputs, outputs):
        def merge(self, total, summary):
            if len(total) == 10:
                raise KeyboardInterrupt
            total.append(summary)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Obey, "merge", merge)
            run(stage, inputs, outputs, POOL)
        assert not any(map(os.path.exists, outputs))

    @pytest.mark.parametrize("numbering", [True, False])
    @pytest.mark.parametrize("source", ["file", "gzip"])
    @pytest.mark.parametrize("outputs", [["out"], ["out.gz"], ["out", "out.xz"]], ids=str)
    def test_finished_chunks_are_reused(self, monkeypatch, capfd, source, outputs, numbering):
        stage, inputs = Obey(numbering=numbering), [SOURCES[source](self.TEXT)] * len(outputs)
        self.interrupt(monkeypatch, stage, inputs, outputs)
        outcome = run(stage, inputs, outputs, RunOptions(jobs=1))

        assert "resuming obey after line" in capfd.readouterr().err
        assert (outcome.lines, len(outcome.total)) == (100, 11)
        assert sum(outcome.total) == len(self.TEXT) * len(outputs)
        assert sorted(os.listdir()) == ["in", *outputs]
        run(stage, inputs[:1], ["clean"], POOL)
        assert all(read_all(output) == read_all("clean") for output in outputs)

    @pytest.mark.parametrize(
        "change",
        [
            "input",
            "setting",
            "reading",
            "boot",
            "partial",
            "journal",
            "flipped bit",
            "fifo",
            "shared journal",
            "sibling",
        ],
    )
    def test_a_change_starts_afresh(self, monkeypatch, capfd, change):
        stage, options, inputs = Obey(), POOL, [write("in", self.TEXT)] * 2
        self.interrupt(monkeypatch, stage, inputs, ["out", "other"])
        match change:
            case "input":
                before = os.stat("in")
                write("in", self.TEXT.upper())
                os.utime("in", ns=(before.st_atime_ns, before.st_mtime_ns))
            case "setting":
                stage = Obey(numbering=False)
            case "reading":
                options = RunOptions(reading=ReadOptions("latin-1"))
            case "boot":
                monkeypatch.setattr(resume, "_boot", lambda: "another")
            case "partial":
                os.truncate(".out.partial", 3)
            case "journal":
                os.truncate(".out.resume", 120)
            case "flipped bit":
                journal = bytearray(Path(".out.resume").read_bytes())
                journal[journal.index(b"ResumePoint") + 16] ^= 1  # in the number of lines
                Path(".out.resume").write_bytes(journal)
            case "fifo":
                os.unlink(".out.resume")
                os.mkfifo(".out.resume")
            case "shared journal":
                os.chmod(".out.resume", 0o666)
            case "sibling":
                os.unlink(".other.resume")
        run(stage, inputs, ["out", "other"], options)

        assert "resuming" not in capfd.readouterr().err
        assert sorted(os.listdir()) == ["in", "other", "out"]
        run(stage, ["in"], ["clean"], POOL)
        assert read_all("out") == read_all("other") == read_all("clean")

    def test_synced_work_outlives_a_reboot(self, monkeypatch, capfd):
        monkeypatch.setattr(resume, "SYNC_SECONDS", 0)
        self.interrupt(monkeypatch, Obey(), [write("in", self.TEXT)], ["out"])
        monkeypatch.setattr(resume, "_boot", lambda: "another")
        assert run(Obey(), ["in"], ["out"], POOL).lines == 100
        assert "resuming" in capfd.readouterr().err
