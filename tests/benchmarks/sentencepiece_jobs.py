"""The SentencePiece jobs of speed.py. Both sides learn with the library's default options."""

import random
from pathlib import Path

from preproc.engine.options import usable_cores
from preproc.files.reading.reader import read_lines
from tests.benchmarks.measuring import Entry

# Of shuffled text: the characters in a run, the runs in a line, and the lines that a model sees.
RUN, RUNS, LEARNED_LINES = 5, 12, 20_000


def jobs(raw, size, peers, unspaced, folder):
    """For each job: preproc, then its peers. The one that writes `wanted` must give its bytes."""
    cores = usable_cores()
    python = f"{peers}/py/bin/python {Path(__file__).with_name('peers.py').resolve()}"
    has_tokie = any(peers.glob("py/lib/*/site-packages/tokie"))
    if not has_tokie:
        print("tokie is not installed, and is left out")

    def learning(algorithm, text, name):
        flags = f"--input={text} --model_type={algorithm} --vocab_size={size}"
        library = f"{python} sentencepiece_learn {text} {name} {algorithm} {size} {cores}"
        return [
            Entry("preproc", f"preproc spm_train {flags} --model_prefix=own", "own.*"),
            Entry("sentencepiece", library, f"{name}.model", most_runs=1),
        ]

    def encoding(name, text):
        library = f"{python} sentencepiece_encode {text} wanted {name}.model {cores}"
        return [
            Entry("preproc", f"preproc sentencepiece -m {name}.model {text} -o out"),
            Entry("sentencepiece", library, "wanted"),
        ]

    for algorithm in ("unigram", "bpe"):
        yield f"learn-sentencepiece, {algorithm}", learning(algorithm, raw, algorithm)
        entries = encoding(algorithm, raw)
        if has_tokie:
            Entry("", f"{python} tokie_convert {algorithm}.model tokie.json {cores}").run(folder)
            entries += [
                Entry("tokie", f"{python} tokie_encode {raw} ids tokie.json {cores}", "ids"),
                Entry("tokie, writing nothing", f"{python} tokie_in_memory {raw} {cores}", "ids"),
            ]
        entries.append(Entry("preproc bpe", "preproc bpe tok -c codes -o subwords", "subwords"))
        yield f"sentencepiece, {algorithm}", entries

    for sample in unspaced:
        text = shuffle(sample, folder, (folder / raw).stat().st_size)
        Entry("", f"head -n {LEARNED_LINES} {text} > head").run(folder)
        for algorithm in ("unigram", "bpe"):
            learning(algorithm, "head", "unspaced")[1].run(folder)
            yield f"sentencepiece, {algorithm}, {text}", encoding("unspaced", text)


def shuffle(sample, folder, size):
    """Write `size` bytes of the sample's text in short runs, so that no phrase comes twice."""
    text = "".join(read_lines(sample))
    name = f"shuffled.{Path(sample).name.removesuffix('.gz').rpartition('.')[2]}"
    choose = random.Random(1).choices
    with open(folder / name, "w") as file:
        for _ in range(size * len(text) // len(text.encode()) // (RUN * RUNS)):
            print(
                "".join(text[at : at + RUN] for at in choose(range(len(text)), k=RUNS)), file=file
            )
    return name
