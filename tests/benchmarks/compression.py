"""Pieces in held-out text, for preproc's SentencePiece learner and for the library's."""

import argparse
import io
import tempfile
from pathlib import Path

import sentencepiece

from preproc.engine.options import RunOptions, usable_cores
from preproc.files.reading.reader import read_lines
from preproc.stages.units import learn_model
from preproc.text.lines import join_lines
from preproc.text.sentencepiece.options import LearningOptions
from tests.benchmarks.measuring import print_table

LEARNED_SHARE = 0.8
LOSSLESS = {"normalization_rule_name": "identity", "byte_fallback": True}


def models(lines, options):
    """preproc's model, then the library's."""
    with tempfile.NamedTemporaryFile() as text:
        Path(text.name).write_bytes(join_lines(lines))
        yield learn_model([text.name], LearningOptions(**options), RunOptions())
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=file,
        num_threads=usable_cores(),
        minloglevel=2,
        **options,
    )
    yield file.getvalue()


def pieces(model, lines):
    return sum(map(len, sentencepiece.SentencePieceProcessor(model_proto=model).encode(lines)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=32000)
    parser.add_argument("--nfkc", action="store_true", help="with the library's defaults")
    given = parser.parse_args()

    rows = []
    for corpus in given.corpora:
        lines = [*read_lines(corpus)]
        cut = int(len(lines) * LEARNED_SHARE)
        for algorithm in ("unigram", "bpe"):
            options = {"vocab_size": given.size, "model_type": algorithm}
            options |= {} if given.nfkc else LOSSLESS
            ours, theirs = (pieces(model, lines[cut:]) for model in models(lines[:cut], options))
            rows.append([corpus.name, algorithm, ours, theirs, f"{ours / theirs - 1:+.2%}"])
    print_table("Held-out pieces", ["Corpus", "Model", "preproc", "Library", "Difference"], rows)


if __name__ == "__main__":
    main()
