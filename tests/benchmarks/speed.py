"""preproc beside its peers, as whole processes on the same cores. `make bench` runs it."""

import argparse
import filecmp
import json
import sys
import tempfile
from pathlib import Path

from preproc.engine.options import usable_cores
from tests.benchmarks import sentencepiece_jobs
from tests.benchmarks.measuring import Entry, print_table, race, unpack

RECIPE = """
languages = ["{language}"]
[splits]
train = "raw.{language}"
[[steps]]
do = "tokenize"
dialect = "sacremoses"
[[steps]]
do = "bpe"
merges = {merges}
dialect = "subword-nmt"
[binarize]
dialect = "fairseq"
"""


def jobs(language, merges, peers):
    """For each job: preproc, the tool whose bytes it must equal, then the other peers."""
    cores, raw, tools = usable_cores(), f"raw.{language}", peers / "py/bin"
    library = f"{tools}/python {Path(__file__).with_name('peers.py').resolve()}"
    binarize = f"-s {language} --only-source --trainpref bpe --workers {cores} --destdir"
    fairseq = peers / "fairseq/bin/fairseq-preprocess"
    if not fairseq.exists():
        print("fairseq-preprocess is not installed, and is left out")

    def ours(command, output):
        return Entry("preproc", f"preproc {command} {output}", output)

    def oracle(name, command):
        return Entry(name, f"{command} wanted", "wanted", most_runs=1)

    def peer(name, needs, command, output="out"):
        installed = any(peers.glob(f"py/lib/*/site-packages/{needs}")) or (tools / needs).exists()
        if not installed:
            print(f"{name} is not installed, and is left out")
        return [Entry(name, command, output)] * installed

    def floor(path):
        return Entry("wc -w", f"wc -w {path}")

    yield "tokenize", [
        ours(f"tokenize {raw} --dialect sacremoses --no-compose -o", "tok"),
        oracle("sacremoses", f"sacremoses -l {language} -j {cores} -q tokenize < {raw} >"),
        *peer("opus-fast-mosestokenizer", "mosestokenizer",
              f"{library} opus_fast_mosestokenizer {raw} out {language} {cores}"),
        *peer("pyonmttok", "pyonmttok", f"{library} pyonmttok_tokenize {raw} out - {cores}"),
        floor(raw),
    ]  # fmt: skip
    yield "learn-bpe", [
        ours(f"learn-bpe tok -s {merges} -o", "codes"),
        oracle("subword-nmt", f"subword-nmt learn-bpe -s {merges} --num-workers {cores} -i tok -o"),
        *peer("YouTokenToMe", "yttm",
              f"{tools}/yttm bpe --data tok --model yttm --vocab_size {merges} --n_threads {cores}",
              "yttm"),
        *peer("tokenizers", "tokenizers", f"{library} tokenizers_learn tok out {merges} {cores}"),
        *peer("fastBPE", "fastbpe", f"{tools}/fastbpe learnbpe {merges} tok > fast", "fast"),
    ]  # fmt: skip
    yield "bpe", [
        ours("bpe tok -c codes -o", f"bpe.{language}"),
        oracle("subword-nmt", f"subword-nmt apply-bpe -c codes --num-workers {cores} -i tok -o"),
        *peer("YouTokenToMe", "yttm",
              f"{tools}/yttm encode --model yttm --output_type subword --n_threads {cores} "
              "< tok > out"),
        *peer("fastBPE", "fastbpe", f"{tools}/fastbpe applybpe out tok fast"),
        *peer("pyonmttok", "pyonmttok", f"{library} pyonmttok_bpe tok out codes {cores}"),
        floor("tok"),
    ]  # fmt: skip
    yield "vocab", [
        ours("vocab tok -o", "vocab"),
        oracle("subword-nmt", "subword-nmt get-vocab -i tok -o"),
        *peer("fastBPE", "fastbpe", f"{tools}/fastbpe getvocab tok > out"),
        floor("tok"),
    ]  # fmt: skip
    yield "binarize", [
        ours(f"binarize {binarize}", "data-bin"),
        *[oracle("fairseq-preprocess", f"{fairseq} {binarize}")] * fairseq.exists(),
    ]  # fmt: skip


def check(ours, wanted):
    names = [path.name for path in ours.iterdir()] if ours.is_dir() else [""]
    for name in names:
        if not filecmp.cmp(ours / name, wanted / name, shallow=False):
            sys.exit(f"preproc's {ours.name}/{name} differs from the reference tool's")


def report(job, entries, results):
    ours = entries[0].seconds
    print_table(
        job,
        ["Tool", "Runs", "Median, s", "Over preproc", "Peak, MB"],
        [
            [
                e.name,
                len(e.times),
                f"{e.seconds:.3f}",
                f"{e.seconds / ours:.2f}",
                f"{e.megabytes:.0f}",
            ]
            for e in entries
        ],
    )
    results[job] = {entry.name: entry.seconds for entry in entries}


def other_steps(language):
    raw = f"raw.{language}"
    commands = {
        "normalize": f"normalize {raw} -o out",
        "lowercase": f"lowercase {raw} -o out",
        "truecase": "truecase tok -m casing -o out",
        "detokenize": f"detokenize tok -l {language} -o out",
        "with --dialect sacremoses": f"detokenize tok -l {language} --dialect sacremoses -o out",
        "clean (each half of the corpus as a side)": "clean side.xx side.yy -o out",
    }
    return [
        Entry("tokenize", f"preproc tokenize {raw} -o out"),
        *(Entry(name, f"preproc {command}", "out out.*") for name, command in commands.items()),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--merges", type=int, default=32000, help="or pieces")
    parser.add_argument("--runs", type=int, default=3, help="the slow reference tools run once")
    parser.add_argument("--quick", action="store_true", help="without them, so nothing is checked")
    parser.add_argument("--only", choices=["moses", "sentencepiece"])
    parser.add_argument("--unspaced", nargs="+", default=[], help="text such as news.zh, to encode")
    parser.add_argument("--json", type=Path, help="also write the medians here")
    options = parser.parse_args()

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        language = unpack(options.corpus, folder)
        if options.only != "sentencepiece":
            moses_and_bpe(folder, language, options, results)
        if options.only != "moses":
            sentencepiece(folder, language, options, results)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


def moses_and_bpe(folder, language, options, results):
    chain = []
    for job, entries in jobs(language, options.merges, options.peers.resolve()):
        entries = [e for e in entries if not (options.quick and e.output == "wanted")]
        report(job, race(entries, folder, options.runs), results)
        for oracle in (entry for entry in entries if entry.output == "wanted"):
            check(folder / entries[0].output, folder / "wanted")
            print(f"\nThe same bytes as {oracle.name}.")
            chain += [oracle] * (job != "vocab")

    halves = "n=$(($(wc -l < tok) / 2)); head -n $n tok > side.xx; tail -n $n tok > side.yy"
    Entry("", f"{halves}; preproc train-truecase -m casing -i tok").run(folder)
    report("other steps", race(other_steps(language), folder, options.runs), results)

    (folder / "recipe.toml").write_text(RECIPE.format(language=language, merges=options.merges))
    recipe = race([Entry("preproc", "preproc run recipe.toml --workdir out")], folder, options.runs)
    check_recipe(folder, language)
    if "fairseq-preprocess" in results["binarize"]:
        seconds, peak = sum(e.seconds for e in chain), max(e.megabytes for e in chain)
        name = "the sum of the reference tools' steps"
        recipe.append(Entry(name, "", times=[seconds], megabytes=peak))
    report("raw text to data-bin", recipe, results)

    raw = f"raw.{language}"
    stored = [
        Entry("preproc apply", f"preproc apply out {raw} -o applied", "applied"),
        Entry(
            "tokenize, then bpe",
            f"preproc tokenize {raw} --dialect sacremoses"
            " | preproc bpe -c codes --dialect subword-nmt -o piped",
            "piped",
        ),
    ]
    report("stored steps", race(stored, folder, options.runs), results)
    check(folder / "applied", folder / "piped")


def sentencepiece(folder, language, options, results):
    raw, peers = f"raw.{language}", options.peers.resolve()
    prepare = f"preproc tokenize {raw} -o tok && preproc learn-bpe tok -s {options.merges} -o codes"
    Entry("", prepare).run(folder)
    for job, entries in sentencepiece_jobs.jobs(
        raw, options.merges, peers, options.unspaced, folder
    ):
        report(job, race(entries, folder, options.runs), results)
        if entries[1].output == "wanted":
            check(folder / "out", folder / "wanted")
            print("\nThe same bytes as sentencepiece.")


def check_recipe(folder, language):
    stem = f"train.{language}-None.{language}"
    for pattern, name in (
        ("train*.bin", f"{stem}.bin"),
        ("train*.idx", f"{stem}.idx"),
        ("dict*", f"dict.{language}.txt"),
    ):
        (made,) = (folder / "out/data-bin").glob(pattern)
        check(made, folder / "data-bin" / name)


if __name__ == "__main__":
    main()
