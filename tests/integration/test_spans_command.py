import pytest

from preproc.text.syntax.trees import flat_tree

DOG = "(ROOT (S (NP (PRP I)) (VP (VBD walked) (NP (DT the) (NN dog)))))\n"


def test_the_vocabulary_counts_every_limit(cli, tmp_path):
    done = cli("spans", "--span", 2, "--vocab", "vocab", stdin=f"\n{DOG}")
    assert done.stdout == b"\n<NP1> <VBD1> <NP2>\n"
    assert (tmp_path / "vocab").read_text() == "<NP1> 2\n<VBD1> 2\n<DT1> 1\n<NN1> 1\n<NP2> 1\n"


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_sizes_count_subwords_with_brackets_restored(cli, tmp_path, engine):
    (tmp_path / "codes").write_text("#version: 0.2\na l\nal k\ne d</w>\n")
    trees = "(ROOT (S (NP (PRP I)) (VP (VBD walked))))\n(S (-LRB- -LRB-) (SYM :--RRB-))\n"
    done = cli("spans", "--span", 2, "-c", "codes", "--engine", engine, stdin=trees)
    assert done.stdout == b"<NP1> <VP2> <CONT1>\n<-LRB-1> <SYM2> <CONT1>\n"


def test_sizes_sum_to_the_segmented_line_for_any_chunking(cli, tmp_path):
    lines = [f"w{number * 7919} ( x{number % 13} ) &amp;" for number in range(600)]
    (tmp_path / "text").write_text("\n".join(lines))
    (tmp_path / "trees").write_text("\n".join(str(flat_tree(line.split())) for line in lines))
    cli("learn-bpe", "text", "-s", 30, "-o", "codes")
    segmented = cli("bpe", "text", "-c", "codes").stdout.decode().splitlines()

    arguments = ["spans", "trees", "--span", 3, "-c", "codes", "--vocab"]
    spans = cli(*arguments, "one", "-j", 1).stdout
    assert cli(*arguments, "two", "-j", 2, "--chunk-size", 1000).stdout == spans
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    for line, pieces in zip(spans.decode().splitlines(), segmented, strict=True):
        assert sum(int(span[-2]) for span in line.split()) == len(pieces.split())


def test_a_malformed_tree_is_named_and_nothing_is_written(cli, tmp_path):
    (tmp_path / "trees").write_text(DOG * 700 + "(ROOT (S (NP (DT a)\n" + DOG)
    for chunking in (["-j", 1], ["-j", 2, "--chunk-size", 1000]):
        done = cli("spans", "trees", "--span", 2, "-o", "out", "--vocab", "v", *chunking, status=1)
        assert b"trees, line 701: malformed tree" in done.stderr
        assert [path.name for path in tmp_path.iterdir()] == ["trees"]


@pytest.mark.parametrize("arguments", [[], ["--span", 0]])
def test_the_limit_is_required_and_positive(cli, arguments):
    assert b"--span" in cli("spans", *arguments, stdin=DOG, status=2).stderr


def test_the_vocabulary_cannot_replace_the_output(cli):
    done = cli("spans", "--span", 2, "-o", "same", "--vocab", "same", stdin=DOG, status=1)
    assert b"two outputs" in done.stderr
