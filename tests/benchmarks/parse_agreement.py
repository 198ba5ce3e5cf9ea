"""Labelled-bracket agreement between two files of trees over the same sentences.

    preproc parse text.tok.en -o projected.trees
    preproc parse text.tok.en -o bllip.trees --command 'python bllip_lines.py MODEL_FOLDER'
    python parse_agreement.py projected.trees bllip.trees

Brackets are (label, first word, last word), counted over the whole file, without ROOT and the
tags. The first figure follows evalb's usual settings: words that the second file tags as
punctuation are left out, and PRT equals ADVP. The second keeps every word and label.
"""

import argparse
from collections import Counter
from itertools import accumulate
from pathlib import Path

from preproc.text.lines import split_lines
from preproc.text.syntax.trees import ROOT, read_tree

PUNCTUATION = {",", ":", ".", "``", "''"}


def brackets(tree, kept, aliases):
    place = list(accumulate(kept, initial=0))
    extent = {leaf: (place[index], place[index + 1]) for index, leaf in enumerate(tree.leaves())}
    found = Counter()
    for node in reversed(list(tree.nodes())):
        if node.children:
            start, end = extent[node] = extent[node.children[0]][0], extent[node.children[-1]][1]
            if node.label != ROOT and start < end:
                found[aliases.get(node.label, node.label), start, end] += 1
    return found


def agreement(pairs, evalb):
    """Precision, recall and F1 of the first trees against the second, in per cent."""
    aliases = {"PRT": "ADVP"} if evalb else {}
    shared = proposed = wanted = 0
    for ours, theirs in pairs:
        kept = [not (evalb and leaf.label in PUNCTUATION) for leaf in theirs.leaves()]
        first, second = brackets(ours, kept, aliases), brackets(theirs, kept, aliases)
        shared += (first & second).total()
        proposed += first.total()
        wanted += second.total()
    return 100 * shared / proposed, 100 * shared / wanted, 200 * shared / (proposed + wanted)


def read_pairs(first, second):
    lines = zip(split_lines(first.read_bytes()), split_lines(second.read_bytes()), strict=True)
    pairs = [(read_tree(ours), read_tree(theirs)) for ours, theirs in lines if ours or theirs]
    for ours, theirs in pairs:
        if [leaf.word for leaf in ours.leaves()] != [leaf.word for leaf in theirs.leaves()]:
            raise SystemExit(f"the files differ in their words, at {ours}")
    return pairs


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projected", type=Path)
    parser.add_argument("other", type=Path)
    options = parser.parse_args()
    pairs = read_pairs(options.projected, options.other)
    print(f"{len(pairs)} sentences")
    for name, evalb in (("as evalb", True), ("with punctuation", False)):
        print("{:<17} P {:.1f}  R {:.1f}  F1 {:.1f}".format(name, *agreement(pairs, evalb)))


if __name__ == "__main__":
    main()
