import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.errors import PreprocError
from preproc.files import compression
from preproc.files.reading import ReadOptions
from preproc.files.reading.reader import read_all, read_blocks
from preproc.files.writing.output import write_output
from preproc.native import scan

TEXTS = ["Hello, café!\n\n中文 ਗੁਰਮੁਖੀ\n", "Привет, мир\nПока\n", "one line\n", "中文。\n再见。\n"]
PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": compression.format_of_name(".zst").compress,
}


@pytest.fixture
def read(tmp_path):
    def read_content(content, **reading):
        (tmp_path / "in").write_bytes(content)
        return read_all(tmp_path / "in", ReadOptions(**reading))

    return read_content


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("pack", [bytes, *PACKERS.values()], ids=["plain", *PACKERS])
def test_every_way_of_saving_gives_the_clean_text(read, text, pack):
    for encoding in ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]:
        for end in ["\n", "\r\n", "\r", "\r\r\n"]:
            saved = text.replace("\n", end)
            for content in (saved, saved.removesuffix(end)):
                assert read(pack(f"\ufeff{content}".encode(encoding))) == text.encode()
                assert read(pack(content.encode(encoding)), encoding=encoding) == text.encode()


@pytest.mark.parametrize("text", [*TEXTS, "Привет\n", "a \2 and a \0\n" + "a b\n" * 9])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_text_without_a_mark_is_refused_with_its_remedy(read, text, encoding):
    with pytest.raises(PreprocError, match=r"in, line \d: .*--encoding"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding[:6]) == text.encode()


def test_a_line_end_settles_the_byte_order(read):
    assert read("一一一。\n".encode("utf-16-be"), encoding="utf-16") == "一一一。\n".encode()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_no_language_passes_for_utf8_in_wide_text(read, data, encoding):
    for path in (data / "ntrex").glob("[rm]*/*"):
        text = b"".join(read_all(path).splitlines(keepends=True)[:20])
        with pytest.raises(PreprocError, match="looks like UTF-16 without a byte order mark"):
            read(text.decode().encode(encoding), on_invalid="replace")
        assert read(text.decode().encode(encoding), encoding=encoding[:6]) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "a\rb\u2028c\x85d\x0be\x0cf\0g\n",
        "\0\0\0\0\n",
        "a\0b\0c\n",
        "abcd\0\n",
        "1\t0\t1\t0\t1\tfields\nfoo\0bar\n",
        "你\n好\n世\n界\n啊\nfoo\0bar\n",
        "BZh9 is text\n",
    ],
)
def test_odd_characters_stay_in_their_line(read, text):
    assert read(text.encode()) == text.encode()


def test_an_lf_after_a_mib_of_cr_lines(read):
    with pytest.raises(PreprocError, match="in, line 600001: an LF"):
        read(b"a\r" * 600_000 + b"b\nc\r")


@pytest.mark.parametrize(
    ("content", "encoding", "name"),
    [
        (b"a\nb\n\xed\xa0\x80\n", None, "UTF-8"),
        (b"a\nb\n\xe4\xb8", None, "UTF-8"),
        (b"a\nb\n\x81\n", "cp1252", "CP1252"),
        ("\ufeffa\nb\nc".encode("utf-16-le")[:-1], None, "UTF-16-LE"),
    ],
)
def test_invalid_bytes(read, content, encoding, name):
    with pytest.raises(PreprocError, match=f"in, line 3: not valid {name};"):
        read(content, encoding=encoding)
    replaced = read(content, encoding=encoding, on_invalid="replace").decode()
    assert replaced.replace("\ufffd", "") == "a\nb\n\n" != replaced


@pytest.mark.parametrize("kind", PACKERS)
def test_archives_of_several_members(read, kind):
    pack = PACKERS[kind]
    assert (
        read(pack(b"a\nb") + pack(b"") + pack(b"c\n" * 10**6) + bytes(8))
        == b"a\nb" + b"c\n" * 10**6
    )
    assert read(pack(gzip.compress(b"twice\n"))) == b"twice\n"


@pytest.mark.parametrize("kind", PACKERS)
def test_no_damaged_archive_passes_for_a_shorter_one(read, kind):
    first, second = PACKERS[kind](b"a\n" * 50), PACKERS[kind](b"b\n" * 50)
    cuts = [(first + second)[:end] for end in range(10, len(first + second)) if end != len(first)]
    for damaged in [*cuts, first + b"\xff" + second[1:], first + b"junk"]:
        with pytest.raises(PreprocError, match=rf"in, line \d+: the {kind} data is .* again"):
            read(damaged)


@pytest.mark.parametrize(("name", "content"), [("a.gz", b""), ("a.bz2", b"BZh91AY&S")])
def test_an_archive_cut_within_its_magic(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PreprocError, match="line 1: the archive is truncated"):
        read_all(tmp_path / name)


@pytest.mark.parametrize("encoding", ["iso2022_jp", "euc_kr", "hz", "gb18030", "utf-7", "cp1252"])
def test_no_broken_sequence_swallows_a_line(read, encoding):
    parts = [b"\n", b"\x1b$B", b"\x1b(", b"~", b"~{", b"\xa4\xd4", b"\x81", b"0", b"+2AA-", b"$"]
    chance = random.Random(encoding)
    for _ in range(200):
        content = b"".join(chance.choices(parts, k=12)) + b"\n"
        try:
            text = read(content, encoding=encoding, on_invalid="replace")
        except PreprocError as refusal:
            assert encoding in ("iso2022_jp", "hz") and "check --encoding" in str(refusal)
        else:
            assert text.count(b"\n") == content.count(b"\n")


@pytest.mark.parametrize("encoding", ["iso2022_jp", "shift_jis", "euc_kr", "hz", "gbk", "utf-7"])
def test_legacy_encodings_are_read_across_pieces(read, encoding):
    text = "中文 日本 text\n\n" * 40_000
    assert read(text.encode(encoding), encoding=encoding) == text.encode()


def test_zstd_with_a_long_window(read):
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([(31 - 10) << 3]) + b"\x11\0\0a\n"
    assert read(frame) == b"a\n"


def test_containers_are_refused(read):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a", "text\n")
    with pytest.raises(PreprocError, match="a zip archive"):
        read(packed.getvalue())
    with pytest.raises(PreprocError, match="a tar archive"):
        read(gzip.compress(tarfile.TarInfo("a").tobuf() + b"text\n"))


def test_the_longest_line_is_exact(read):
    assert read(b"ab\r\nabc\r\n", max_line_bytes=3) == b"ab\nabc\n"
    with pytest.raises(PreprocError, match=r"line 2: .*--max-line-bytes"):
        read(b"ab\nabcd", max_line_bytes=3)


@pytest.mark.parametrize("path", ["missing", "."])
def test_unreadable_paths(tmp_path, path):
    with pytest.raises(PreprocError, match="cannot read"):
        read_all(tmp_path / path)


@pytest.mark.parametrize("suffix", compression.SUFFIXES)
@pytest.mark.parametrize("lines", [0, 120_000])
def test_what_is_written_reads_back(tmp_path, suffix, lines):
    text = b"".join(b"the line number %d\n" % number for number in range(lines))
    write_output(path := tmp_path / f"out{suffix}", text)
    assert compression.format_of_content(path.read_bytes()).suffixes.count(suffix)
    assert b"".join(read_blocks(path, size=1000)) == text


@given(st.lists(st.sampled_from([*b"a\n\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5"])))
def test_utf8_is_judged_as_python_does(noise):
    for start in range(len(noise)):
        text = b"a" * (62 + start % 3) + bytes(noise[start : start + 4]) + b"a" * 64 * (start % 2)
        assert scan.is_utf8(text) == (text.decode(errors="ignore").encode() == text)


def test_lines_are_counted_and_found():
    text = bytes(random.Random(0).choices(b"ab\n\x8a", k=500))
    for size in range(500):
        assert scan.count_lines(text, size) == text[:size].count(b"\n")
    for lines in range(text.count(b"\n") + 1):
        assert text[scan.end_of_lines(text, lines) :] == text.split(b"\n", lines)[-1]
