"""An export reads lines as preproc does, or says why it cannot."""

import gzip
import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.errors import PreprocError
from preproc.files.reading.reader import read_lines
from preproc.portable.standalone import InputError, reading


class Pipe(io.BytesIO):
    """Sends a few bytes at a time."""

    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, size):
        return super().read1(min(size, self.size))


def lines_from(content, size=1 << 20):
    return [line for lines in reading.read_blocks(Pipe(content, size), "in") for line in lines]


@given(
    text=st.text("a é猫😀\r\r\n\n\t\x0b\x85\u2028\ufeff", max_size=12),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    size=st.sampled_from([1, 3, 100]),
    lost=st.sampled_from([0, 0, 1]),
)
def test_the_lines_are_those_of_preprocs_reader(tmp_path, text, encoding, size, lost):
    content = text.encode(encoding)[: -lost or None]
    (tmp_path / "in").write_bytes(content)
    try:
        wanted = [*read_lines(tmp_path / "in")]
    except PreprocError:
        with pytest.raises(InputError, match="in, line"):
            lines_from(content, size)
    else:
        assert lines_from(content, size) == wanted


def tar_of(text):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("a.en")).size = len(text)
        archive.addfile(member, io.BytesIO(text))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"a\nb\nZo\xeb\n", "line 3: not valid"),
        ("a\nb\n\ud800c\n".encode("utf-16", "surrogatepass"), "line 3: not valid"),
        ("A dog runs.\n".encode("utf-16-le"), "UTF-16 without"),
        (gzip.compress(b"A dog runs.\n", mtime=0), "unpack it"),
        (tar_of(b"A dog runs.\n"), "an archive"),
        (b"a\r" * 600_000 + b"b\nc", "line 600001: an LF"),
        (b"a\n" + b"b" * (17 << 20), "line 2: longer than"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(content, problem):
    with pytest.raises(InputError, match=problem):
        lines_from(content)


def test_a_line_is_handed_on_before_the_next_is_read():
    pipe = Pipe(b"a\r\nb\r\n", 3)
    assert next(reading.read_blocks(pipe, "in")) == ["a"] and pipe.tell() == 3
