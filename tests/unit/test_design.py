"""Rules of the design that import-linter cannot check."""

import re
from collections import Counter
from pathlib import Path

import preproc
from preproc.steps.registry import KINDS, step_class

SOURCES = {path: path.read_text() for path in Path(preproc.__file__).parent.rglob("*.py")}


def test_each_kind_has_its_own_tag_and_file():
    classes = [*map(step_class, KINDS)]
    assert [each.__struct_config__.tag for each in classes] == [*KINDS]
    assert len({each.__module__ for each in classes}) == len(KINDS)


def test_nothing_outside_a_kinds_file_asks_for_the_kind():
    names = "|".join(step_class(kind).__name__ for kind in KINDS)
    asking = re.compile(rf"isinstance\(.*\b({names})\b|case (\w+\.)?({names})\(")
    assert [path.name for path, text in SOURCES.items() if asking.search(text)] == []


def test_no_two_classes_share_a_name():
    names = Counter(re.findall(r"^class (\w+)", "".join(SOURCES.values()), re.MULTILINE))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
