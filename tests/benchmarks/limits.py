"""Growth with the input, hard cases, start-up, the serial share and parsing.

`make bench-limits` runs it. Its large inputs repeat the corpus, to keep the vocabulary the same.
That flatters the word caches, so these figures say nothing of speed against a peer.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import ENVIRONMENT, Entry, print_table, race, unpack

COMMANDS = {
    "tokenize": "preproc tokenize -l {language} -o out",
    "learn-bpe": "preproc learn-bpe -s 32000 -o out",
    "bpe": "preproc bpe -c codes -o out",
    "vocab": "preproc vocab -o out",
}
# Runs a command, and then reports the processor time of the parent and of its workers.
ACCOUNTING = """
import json, resource
from preproc.cli.main import main
main()
who = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
print(json.dumps([sum(resource.getrusage(each)[:2]) for each in who]))
"""


class Bench:
    def __init__(self, folder, language, runs):
        self.folder, self.language, self.runs = folder, language, runs
        self.raw = f"raw.{language}"
        self.commands = {name: each.format(language=language) for name, each in COMMANDS.items()}
        self.shell(f"preproc tokenize {self.raw} -o tok && preproc learn-bpe tok -s 32000 -o codes")

    def shell(self, command):
        Entry("", command).run(self.folder)

    def race(self, *commands):
        return race(
            [Entry("", command, "out out.*") for command in commands], self.folder, self.runs
        )

    def python(self, expression, name):
        """Write a file in another process: a large parent would raise every child's peak."""
        self.shell(f"python -c 'import random; random.seed(0); print({expression})' > {name}")

    def growth(self):
        self.shell("for n in $(seq 10); do cat tok; done > ten")
        rows = []
        for (name, command), way in itertools.product(self.commands.items(), ("file", "pipe")):
            line = "{command} {input}" if way == "file" else "cat {input} | {command}"
            one, ten = self.race(*(line.format(command=command, input=x) for x in ("tok", "ten")))
            times, memory = ten.seconds / one.seconds, ten.megabytes / one.megabytes
            rows.append([name, way, f"{times:.1f}", f"{memory:.2f}", f"{ten.megabytes:.0f}"])
        print_table("Ten times the input", ["Job", "From", "Time", "Memory", "Peak, MB"], rows)

        rows = []
        self.shell("seq -f 'w%.0f' 30000000 | paste -d ' ' - - - - - - - - - - > ten")
        self.shell("head -n 300000 ten > one")
        for name in ("tokenize", "bpe"):
            entries = self.race(*(f"{self.commands[name]} {x}" for x in ("one", "ten")))
            rows.append([name, *(f"{e.seconds:.2f} s, {e.megabytes:.0f} MB" for e in entries)])
        print_table("All-different words", ["Job", "3 million", "30 million"], rows)

    def giants(self):
        self.python('"".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=3_000_000))', "word")
        self.python('"a" * 3_000_000', "letter")
        self.python('"." * 3_000_000', "dots")
        self.shell(
            f"head -c 10000000 {self.raw} | iconv -c -f utf8 -t utf8 | tr '\\n' ' ' > line; :"
        )
        titles = {
            "word": "a 3 MB word",
            "letter": "one letter, 3 MB of it",
            "dots": "3 MB of dots",
            "line": "a 10 MB line",
        }
        rows = []
        for name, title in titles.items():
            entries = self.race(
                f"{self.commands['tokenize']} {name}",
                f"preproc learn-bpe -s 32000 {name} -o own",
                f"preproc bpe -c own {name} -o out",
            )
            rows.append([title, *(f"{entry.seconds:.2f}" for entry in entries)])
        print_table("Giants, in seconds", ["Input", "tokenize", "learn-bpe", "bpe"], rows)

    def hard_cases(self):
        self.shell(f"gzip -k {self.raw}; echo 'ID-[0-9]+/[a-z]+' > patterns")
        tokenize, bpe = f"{self.commands['tokenize']} {self.raw}", f"{self.commands['bpe']} tok"
        cases = {
            "tokenize": tokenize,
            "gzip in": f"{tokenize}.gz",
            "gzip out": f"{tokenize} -o out.gz",
            "pipes in and out": f"cat {self.raw} | {self.commands['tokenize']} -o - | cat > out",
            "-a": f"{tokenize} -a",
            "-p :web:": f"{tokenize} -p :web:",
            "-p :basic:": f"{tokenize} -p :basic:",
            "-p FILE": f"{tokenize} -p patterns",
            "--dialect perl": f"{tokenize} --dialect perl",
            "--counts": f"{tokenize} --counts out.counts",
            "bpe": bpe,
            "bpe --dropout 0.1": f"{bpe} --dropout 0.1",
            "bpe --glossaries": f"{bpe} --glossaries '<[a-z]+>' 'ID-[0-9]+'",
        }
        self.compare("Hard cases", cases)

    def unsegmented(self, samples):
        """Each sample's text is cut into short runs of characters, and shuffled to full size."""
        size = (self.folder / self.raw).stat().st_size
        cases = {"tokenize": f"{self.commands['tokenize']} {self.raw}"}
        for sample in samples:
            name = f"shuffled.{Path(sample).name.removesuffix('.gz').rpartition('.')[2]}"
            self.shell(f"preproc bpe --undo {Path(sample).resolve()} -o sample")
            self.python(
                '*(lambda t: ("".join(t[i : i + 5] for i in random.choices(range(len(t)), k=12)) '
                f"for _ in range({size} * len(t) // len(t.encode()) // 60)))"
                '(open("sample").read().replace(chr(10), "")), sep=chr(10)',
                name,
            )
            self.shell(f"head -n 20000 {name} | preproc learn-bpe -s 32000 -o {name}.codes")
            cases[f"tokenize {name}"] = f"preproc tokenize {name} -o out"
            cases[f"bpe {name}"] = f"preproc bpe -c {name}.codes {name} -o out"
        self.compare("Unsegmented text of the same size", cases)

    def compare(self, title, cases):
        entries = self.race(*cases.values())
        rows = [
            [
                name,
                f"{e.seconds:.3f}",
                f"{e.seconds / entries[0].seconds:.2f}",
                f"{e.megabytes:.0f}",
            ]
            for name, e in zip(cases, entries, strict=True)
        ]
        print_table(title, ["Case", "Median, s", "Over the first", "Peak, MB"], rows)

    def start_up(self):
        self.runs *= 5
        cases = ["python -c pass", "preproc --help", "echo a | preproc tokenize -l en"]
        self.compare("Start-up", {case.replace("|", "\\|"): case for case in cases})
        self.runs //= 5

    def serial_share(self):
        copies = -(-(10**9) // (self.folder / "tok").stat().st_size)
        self.shell(f"for n in $(seq {copies}); do cat tok; done > ten")
        commands = self.commands | {
            f"{name}, output discarded": f"{self.commands[name]} -o /dev/null"
            for name in ("tokenize", "bpe")
        }
        rows = []
        for name, command in commands.items():
            accounts = [self.account(command) for _ in range(self.runs)]
            parent, workers = map(statistics.median, zip(*accounts, strict=True))
            share = f"{parent / (parent + workers):.0%}"
            projected = (f"{parent + workers / cores:.2f}" for cores in (16, 64))
            rows.append([name, f"{parent:.2f}", f"{workers:.2f}", share, *projected])
        (copy,) = self.race("cat ten > out")
        rows.append(["cat, to a file", f"{copy.seconds:.2f}", *[""] * 4])
        header = ["Job", "Parent", "Workers", "Serial share", "16 cores, projected", "64 cores"]
        print_table("Processor seconds on 1 GB", header, rows)

    def account(self, command):
        self.shell("rm -f out")
        arguments = [sys.executable, "-c", ACCOUNTING, *command.split()[1:], "ten", "-q"]
        return json.loads(subprocess.check_output(arguments, cwd=self.folder, env=ENVIRONMENT))

    def stopping(self):
        self.shell("for n in $(seq 10); do cat tok; done > ten")
        cases = [*self.commands.values(), f"{self.commands['tokenize']} --engine reference"]
        cases.append(f"{self.commands['tokenize']} -o out.xz")
        rows = []
        for case in cases:
            stop = "rm -f .out*; timeout -s {} 0.5 {} ten; test $? = 124"
            entries = self.race(*(stop.format(name, case) for name in ("INT", "TERM")))
            rows.append([case, *(f"{max(entry.times) - 0.5:.2f}" for entry in entries)])
        print_table("The longest time to stop, in seconds", ["Command", "SIGINT", "SIGTERM"], rows)

    def parsing(self):
        self.shell("head -n 12000 tok > one")
        parse = f"preproc parse -l {self.language} one -o out -j"
        self.compare("Parsing 12,000 lines", {"two workers": f"{parse} 2", "one": f"{parse} 1"})


def main():
    parts = ["start_up", "growth", "giants", "hard_cases", "serial_share", "stopping", "parsing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--unsegmented", nargs="+", metavar="SAMPLE", help="such as news.zh")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), unpack(options.corpus, Path(scratch)), options.runs)
        for part in options.only:
            getattr(bench, part)()
        if options.unsegmented:
            bench.unsegmented(options.unsegmented)


if __name__ == "__main__":
    main()
