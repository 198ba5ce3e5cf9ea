"""Training and beam-5 translation against fairseq, as whole processes on the same cores.

    python -m tests.benchmarks.models.training --fairseq ENV/bin --data multi30k/raw

Both train Transformer-Tiny in float32 on one data-bin folder, validate once and save once. Then
both translate test2016 with the same weights, so that they have the same work to do.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from preproc.nmt.export.huggingface import stacks_in_fairseq_names

ROOT = Path(__file__).parents[3]
PREPROC = Path(sys.executable).with_name("preproc")
BATCH_TOKENS = 4096
# The first updates include warming up, which the steady rate leaves out.
SETTLING_UPDATES = 10

OUR_SETTINGS = (
    "model.dropout=0.3 model.attention_dropout=0 train.precision=float32 "
    "train.learning_rate=0.005 train.warmup_updates=20 train.schedule=inverse-sqrt"
)
THEIR_SETTINGS = (
    "--arch transformer --share-all-embeddings --dropout 0.3 --optimizer adam "
    "--adam-betas (0.9,0.98) --lr 0.005 --lr-scheduler inverse_sqrt --warmup-updates 20 "
    "--clip-norm 1 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --cpu "
    "--log-format json --log-interval 1 --no-epoch-checkpoints --num-workers 0 "
) + " ".join(
    f"--{side}-layers 4 --{side}-embed-dim 128 --{side}-ffn-embed-dim 256 "
    f"--{side}-attention-heads 4 --{side}-normalize-before"
    for side in ("encoder", "decoder")
)
REPLACE_WEIGHTS = """
import sys, numpy, torch
checkpoint = torch.load(sys.argv[1], weights_only=False)
for name, array in numpy.load(sys.argv[2]).items():
    checkpoint["model"][name].copy_(torch.from_numpy(array))
torch.save(checkpoint, sys.argv[1])
"""


def timed(*command):
    """Run it, and return its wall time and its output."""
    # fairseq's checkpoints are pickles, and this one is our own.
    environment = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return time.perf_counter() - started, done.stdout


def rates(seconds, tokens, speeds):
    """Target tokens a second: of the whole process, and of the settled updates by its own log."""
    settled, speeds = np.array(tokens[SETTLING_UPDATES:]), np.array(speeds[SETTLING_UPDATES:])
    return sum(tokens) / seconds, settled.sum() / (settled / speeds).sum()


def train_ours(recipe, work, updates):
    settings = [part for setting in OUR_SETTINGS.split() for part in ("--set", setting)]
    limits = ["--batch-tokens", BATCH_TOKENS, "--max-updates", updates]
    seconds, _ = timed(PREPROC, "train", *recipe, *settings, *limits, "--device", "cpu")
    with open(work / "model" / "train.csv") as file:
        rows = list(csv.DictReader(file))
    return rates(seconds, *([float(r[key]) for r in rows] for key in ("tokens", "tokens_per_s")))


def train_theirs(fairseq, work, updates):
    limits = ["--max-tokens", BATCH_TOKENS, "--max-update", updates, "--save-dir", work / "fairseq"]
    command = [fairseq / "fairseq-train", work / "data-bin", *THEIR_SETTINGS.split(), *limits]
    seconds, log = timed(*command)
    rows = [json.loads(line[line.index("{") :]) for line in log.splitlines() if '"wpb"' in line]
    return rates(seconds, *([float(row[key]) for row in rows] for key in ("wpb", "wps")))


def in_fairseqs_names(weights):
    tables = ("encoder.embed_tokens", "decoder.embed_tokens", "decoder.output_projection")
    renamed = {f"{table}.weight": weights["embedding.weight"] for table in tables}
    return {name: it.numpy() for name, it in (renamed | stacks_in_fairseq_names(weights)).items()}


def translate_theirs(fairseq, work, model):
    checkpoint, weights = work / "fairseq" / "checkpoint_last.pt", work / "weights.npz"
    np.savez(weights, **in_fairseqs_names(load_file(model / "weights.safetensors")))
    timed(fairseq / "python", "-c", REPLACE_WEIGHTS, checkpoint, weights)
    options = "--beam 5 --max-tokens 4096 --max-len-a 2 --max-len-b 10 --cpu --num-workers 0"
    command = [fairseq / "fairseq-generate", work / "data-bin", "--path", checkpoint]
    seconds, log = timed(*command, *options.split())
    return seconds, hypotheses(log)


def translate_ours(model, source, work):
    seconds, _ = timed(PREPROC, "translate", model, source, "--device", "cpu", "-o", work / "out")
    verbose = [PREPROC, "translate", model, source, "--device", "cpu", "-v"]
    return seconds, hypotheses(subprocess.run(verbose, capture_output=True, text=True).stderr)


def hypotheses(log):
    rows = [line[2:].split("\t") for line in log.splitlines() if line.startswith("H-")]
    return [row[2] for row in sorted(rows, key=lambda row: int(row[0]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--fairseq", type=Path, required=True, help="the folder of fairseq-train")
    parser.add_argument("--data", type=Path, required=True, help="Multi30k's raw files")
    parser.add_argument("--updates", type=int, default=60)
    parser.add_argument("--model", type=Path, help="translate with this trained Multi30k model")
    given = parser.parse_args()
    if given.updates <= SETTLING_UPDATES:
        parser.error(f"--updates must be above {SETTLING_UPDATES}")
    source = next(given.data.rglob("test_2016_flickr.en*"), None)
    if source is None:
        parser.error(f"{given.data} has no test_2016_flickr.en")

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        recipe = [ROOT / "configs" / "multi30k.toml", "--data", source.parent, "--workdir", work]
        timed(PREPROC, "run", *recipe)
        ours = train_ours(recipe, work, given.updates)
        theirs = train_theirs(given.fairseq, work, given.updates)
        model = given.model or work / "model"
        our_seconds, our_lines = translate_ours(model, source, work)
        their_seconds, their_lines = translate_theirs(given.fairseq, work, model)

    print(f"{'':42}{'preproc':>9}{'fairseq':>9}{'ratio':>7}")
    for label, first, second in (
        ("training, target tokens/s, whole process", ours[0], theirs[0]),
        ("training, target tokens/s, steady", ours[1], theirs[1]),
        (
            "beam 5, lines/s, whole process",
            len(our_lines) / our_seconds,
            len(their_lines) / their_seconds,
        ),
    ):
        print(f"{label:42}{first:9.0f}{second:9.0f}{first / second:7.2f}")
    same = sum(first == second for first, second in zip(our_lines, their_lines, strict=True))
    lengths = [sum(len(line.split()) for line in lines) for lines in (our_lines, their_lines)]
    print(f"{same} of {len(our_lines)} translations are identical; subwords: {lengths}")


if __name__ == "__main__":
    main()
