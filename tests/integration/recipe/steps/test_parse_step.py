"""The `parse` and `spans` steps, with a parser that needs no model."""

import re
import shlex
import sys

import pytest

from tests.recipes import lines_of

PARSER = """
import sys, labels
for line in sys.stdin:
    print("(S", *(f"({labels.TAG} {word})" for word in line.split()), ")")
"""
PARSE = {"do": "parse", "command": f"{shlex.quote(sys.executable)} -X utf8 -m flat"}
LINES = ["мы едем в Нижний Новгород завтра", "<a href=x>дом</a>, (Нижний Новгород)", "мы дома"]
LINES += ["@@имя@@ мы @@ дома", "в\xa0доме \u202f 12\xa0500\xa0окон\u3000"]


@pytest.fixture
def prepare(project):
    project.write("flat.py", PARSER)
    project.write("labels.py", "TAG = 'N'")
    project.write("a.ru", LINES)

    def run(*steps, **tables):
        steps = PARSE, *steps, {"do": "spans", "span": 50}
        return project.recipe(*steps, languages=["ru"], splits={"train": "a.ru"}, **tables).run()

    return run


def test_an_edited_module_of_the_parser_redoes_the_step(project, prepare):
    prepare()
    prepare()
    assert project.redone() == set()
    project.write("labels.py", "TAG = 'NOUN'")
    prepare()
    assert "(NOUN дома)" in (project.work / "text/train.parse.ru_trees").read_text()


@pytest.mark.parametrize("subwords", ["bpe", "sentencepiece"])
@pytest.mark.parametrize("protect", [{}, {"terms": ["Нижний Новгород"], "patterns": ["<.*?>"]}])
def test_spans_add_up_to_the_lines_subwords(prepare, subwords, protect):
    work = prepare(subwords, protect=protect)
    spans = lines_of(work.text("train", "ru_spans"))
    sizes = [sum(map(int, re.findall(r"(\d+)>", line))) for line in spans]
    assert sizes == [len(line.split(" ")) for line in lines_of(work.text("train", "ru"))]
