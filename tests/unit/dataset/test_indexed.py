import pytest

from preproc.dataset.builder import binarize_split
from preproc.dataset.indexed import IndexedDataset
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.stages.encode import SideEncoding
from preproc.text.vocabulary.dictionary import Dictionary


def binarized(folder, text):
    (folder / "text").write_text(text)
    side = SideEncoding(Dictionary((("a", 1), ("b", 1))))
    binarize_split([folder / "text"], [side], [f"{folder}/data"], RunOptions())
    return folder / "data"


@pytest.mark.parametrize("repeats", [0, 1, 30_000])
def test_lines_read_back(tmp_path, repeats):
    dataset = IndexedDataset(binarized(tmp_path, "a b\n\nc\n" * repeats))
    lines = [dataset[line].tolist() for line in range(len(dataset))]
    assert lines == [[4, 5, 2], [2], [3, 2]] * repeats


@pytest.mark.parametrize("suffix", [".idx", ".bin"])
def test_every_truncation_is_noticed(tmp_path, suffix):
    path = binarized(tmp_path, "a b\nb\n").with_suffix(suffix)
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(PreprocError, match=f"data{suffix} .* binarize the data again"):
            IndexedDataset(tmp_path / "data")


def test_every_changed_byte_of_the_index_is_noticed(tmp_path):
    path = binarized(tmp_path, "a b\nb\n").with_suffix(".idx")
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        with pytest.raises(PreprocError, match="binarize the data again"):
            IndexedDataset(tmp_path / "data")
