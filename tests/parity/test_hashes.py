"""Whole corpora against the hashes of what sacremoses, subword-nmt and fairseq made of them."""

import hashlib

import pytest


@pytest.fixture
def check(data, tmp_path):
    known = {name: digest for digest, name in map(str.split, (data / "SHA256SUMS").open())}

    def compare(prefix):
        wanted = {name: digest for name, digest in known.items() if name.startswith(prefix)}
        found = {
            name: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() for name in wanted
        }
        assert wanted
        assert found == wanted

    return compare


def test_novels(data, cli, check, tmp_path):
    outputs = "-o", "novels.tok.de", "--counts", "counts"
    cli("tokenize", "--dialect", "sacremoses", data / "novels.de.xz", *outputs)
    cli("learn-bpe", "-s", 32000, "novels.tok.de", "-o", "novels.codes")
    cli("bpe", "-c", "novels.codes", "novels.tok.de", "-o", "novels.bpe.de")
    cli("vocab", "novels.tok.de", "-o", "novels.vocab")
    for name in ("novels.tok.de", "novels.codes", "novels.bpe.de", "novels.vocab"):
        check(name)
    assert (tmp_path / "counts").read_bytes() == (tmp_path / "novels.vocab").read_bytes()


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_multi30k(data, cli, check, engine):
    text = str(data / "multi30k/tok/{}.lc.norm.tok.{}.gz").format
    sides = [text("train", "en"), text("train", "de")]
    # The reference engine would learn with subword-nmt, which made the known codes.
    cli("learn-bpe", *sides, "-s", 10000, "-o", "multi30k.codes")
    check("multi30k.codes")
    for split in ("train", "val", "test_2016_flickr"):
        for side in ("en", "de"):
            files = text(split, side), "-o", f"{split}.{side}"
            cli("bpe", "-c", "multi30k.codes", *files, "--engine", engine)
    cli(
        *("binarize", "-s", "en", "-t", "de", "--joined-dictionary", "--engine", engine),
        *("--trainpref", "train", "--validpref", "val", "--testpref", "test_2016_flickr"),
    )
    check("data-bin/")
