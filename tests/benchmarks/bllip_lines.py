"""BLLIP as a parser for `preproc parse --command`: python bllip_lines.py MODEL_FOLDER"""

import sys

from bllipparser import RerankingParser

parser = RerankingParser.from_unified_model_dir(sys.argv[1])
for line in sys.stdin:
    trees = parser.parse(line.split())
    print(trees[0].ptb_parse if len(trees) else "", flush=True)
