"""Translate a line for each line: python translate.py [BEAM] < input > output

It takes and writes subwords with spaces between. README.md says how to make and undo them.
"""

import sys
from itertools import islice
from pathlib import Path

import ctranslate2

FOLDER = Path(__file__).parent
# In subwords. A longer line is translated in pieces.
LONGEST = 250
LINES_AT_A_TIME = 32

translator = ctranslate2.Translator(str(FOLDER))
join = " ".join


def split(line):
    return line.split()


def search(sentences, beam):
    """From lists of subwords to lists of subwords."""
    limits = [2 * len(tokens) + 12 for tokens in sentences]
    results = translator.translate_batch(sentences, beam_size=beam, max_decoding_length=max(limits))
    outputs = [result.hypotheses[0] for result in results]
    return [output[:limit] for output, limit in zip(outputs, limits)]


def translate(lines, beam=5):
    pieces = [
        (number, tokens[start : start + LONGEST])
        for number, tokens in enumerate(map(split, lines))
        for start in range(0, len(tokens), LONGEST)
    ]
    outputs = [[] for _ in lines]
    for (number, _), output in zip(pieces, pieces and search([it for _, it in pieces], beam)):
        outputs[number] += output
    return [join(tokens).replace("\n", " ") if tokens else "" for tokens in outputs]


if __name__ == "__main__":
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline="\n")
    sys.stdout.reconfigure(encoding="utf-8")
    while lines := [line.rstrip("\r\n") for line in islice(sys.stdin, LINES_AT_A_TIME)]:
        print(*translate(lines, *map(int, sys.argv[1:2])), sep="\n", flush=True)
