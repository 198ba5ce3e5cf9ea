"""BLLIP as a parser for `preproc parse --command`: python bllip_lines.py MODEL_FOLDER"""

import sys

from bllipparser import RerankingParser


def with_treebank_quotes(words):
    """BLLIP has never seen a plain `"`, and takes it for a noun or an adverb."""
    quoted = False
    for number, word in enumerate(words, 1):
        if word == '"':
            quoted = not quoted and number < len(words)
            yield "``" if quoted else "''"
        else:
            yield word


parser = RerankingParser.from_unified_model_dir(sys.argv[1])
for line in sys.stdin:
    trees = parser.parse(list(with_treebank_quotes(line.split())))
    print(trees[0].ptb_parse if len(trees) else "", flush=True)
