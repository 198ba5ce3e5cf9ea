"""A recipe on 100 million distinct pairs: its time, memory and disk. `make bench-scale` runs it.

Each pair joins two real ones. Some get a made-up name, since a real vocabulary keeps growing.
"""

import argparse
import json
import math
import random
import shutil
import subprocess
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import psutil

from tests.benchmarks.measuring import ENVIRONMENT, Entry, cluster, loopback_bytes, print_table

RECIPE = """
languages = ["en", "de"]
splits.train = "train.{{lang}}"
output.intermediate = "drop"
steps = [{steps}]
"""
CLEAN = '{do = "clean", dedup = true}, {do = "hold-out", size = 3000}'
STEPS = {
    "bpe": f'{{do = "tokenize"}}, {CLEAN}, {{do = "bpe", merges = 32000}}',
    "sentencepiece": f'{CLEAN}, {{do = "sentencepiece", size = 32000}}',
}
NAME_EVERY = 20
SYLLABLES = [(a + b).encode() for a in "bdfghklmnprstvwz" for b in ("a", "e", "i", "o", "u", "ar")]


def name_of(number):
    digits = (number // len(SYLLABLES) ** place % len(SYLLABLES) for place in range(5))
    return b"".join(SYLLABLES[digit] for digit in digits).capitalize()


def generate(real, output, count, name_every):
    sides = [Path(f"{real}.{each}").read_bytes().split(b"\n")[:-1] for each in ("en", "de")]
    # No source twice, so that every combination is another pair.
    pairs = [*dict(zip(*sides, strict=True)).items()]
    assert len(pairs) > math.isqrt(count), "too few real pairs"
    random.Random(0).shuffle(pairs)
    for language, texts in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        with open(f"{output}.{language}", "wb") as file:
            for shift, done in enumerate(range(0, count, len(texts)), 1):
                seconds = texts[shift:] + texts[:shift]
                lines = [*map(b" ".join, zip(texts, seconds, strict=True))][: count - done]
                for at in range(-done % name_every, len(lines), name_every):
                    lines[at] = b"%b: %b" % (name_of((done + at) * 7_654_321), lines[at])
                file.write(b"\n".join([*lines, b""]))


def memory_of(process):
    """Of all its processes together. Shared pages count once."""
    total = 0
    with suppress(psutil.Error):
        for each in process, *process.children(recursive=True):
            total += each.memory_full_info().pss
    return total


def run_and_watch(folder, *options):
    """Return the seconds, the parent's processor seconds, and the peaks of memory and disk."""
    parent, memory, disk, used = 0, 0, 0, shutil.disk_usage(folder).used
    started = time.perf_counter()
    process = psutil.Popen(["preproc", "run", "recipe.toml", *options], cwd=folder, env=ENVIRONMENT)
    while process.poll() is None:
        parent = sum(process.cpu_times()[:2])
        memory = max(memory, memory_of(process))
        disk = max(disk, shutil.disk_usage(folder).used - used)
        time.sleep(0.25)
    assert process.returncode == 0
    return time.perf_counter() - started, parent, memory, disk


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="English and German, in any format")
    parser.add_argument("--count", type=int, default=100_000_000)
    parser.add_argument("--name-every", type=int, default=NAME_EVERY)
    parser.add_argument("--only", nargs="*", choices=STEPS, default=STEPS)
    parser.add_argument("--dask", action="store_true", help="memory is then the client's alone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        Entry("", f"preproc convert {options.pairs.resolve()} -s en -t de -o real").run(folder)
        generate(folder / "real", folder / "train", options.count, options.name_every)
        source = sum(path.stat().st_size for path in folder.glob("train.*"))
        for name in options.only:
            (folder / "recipe.toml").write_text(RECIPE.format(steps=STEPS[name]))
            dry_run = ["preproc", "run", "recipe.toml", "--dry-run"]
            subprocess.run(dry_run, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
            with cluster(folder) if options.dask else nullcontext() as address:
                before, remote = loopback_bytes(), ["--scheduler", address] * options.dask
                seconds, parent, memory, disk = run_and_watch(folder, *remote)
                sent = loopback_bytes() - before
            left = sum(path.stat().st_size for path in (folder / "work").rglob("*"))
            kept = json.loads((folder / "work/report.json").read_bytes())["splits"]["train"]["kept"]
            sizes = (f"{size / 1e9:.2f}" for size in (memory, disk, left, sent))
            rows.append([name, f"{kept:,}", f"{seconds:.0f}", f"{parent:.0f}", *sizes])
            shutil.rmtree(folder / "work")
    header = ["Recipe", "Pairs kept", "Seconds", "The parent's"]
    header += ["Memory, GB", "Disk at the peak", "At the end", "Network"]
    print_table(f"{options.count:,} pairs in {source / 1e9:.1f} GB", header, rows)


if __name__ == "__main__":
    main()
