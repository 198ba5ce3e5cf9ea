"""Rules of the design that import-linter cannot check."""

import ast
import re
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import preproc
from preproc.steps.registry import KINDS, step_class

PACKAGE = Path(preproc.__file__).parent
SOURCES = {path: path.read_text() for path in PACKAGE.rglob("*.py")}
CLASSES = {kind: step_class(kind) for kind in KINDS}
ENDINGS = {
    kind: f".{cls.__module__.rpartition('.')[2]}.{cls.__name__}" for kind, cls in CLASSES.items()
}


def test_each_kind_has_its_own_tag_and_file():
    assert [kind.__struct_config__.tag for kind in CLASSES.values()] == [*KINDS]
    assert len({kind.__module__ for kind in CLASSES.values()}) == len(KINDS)


def modules_named_by(node, package):
    """The dotted names in one node of a syntax tree that may be those of modules."""
    match node:
        case ast.Import(names):
            return {name.name for name in names}
        case ast.ImportFrom(module, names, level):
            module = resolve_name("." * level + (module or ""), package)
            return {module, *(f"{module}.{name.name}" for name in names)}
        case ast.Constant(str(text)):
            return {text, text.rpartition(".")[0]}
    return set()


def tags_named_by(node):
    """The strings that one node compares a `.kind` with, or looks up in the registry."""
    match node:
        case ast.Compare() if re.search(r"\.kind\b", ast.unparse(node)):
            choices = [node]
        case ast.Match(ast.Attribute(attr="kind"), cases):
            choices = [case.pattern for case in cases]
        case ast.Call(ast.Name("step_class")) | ast.Subscript(ast.Name("KINDS")):
            choices = [node]
        case _:
            choices = []
    parts = [part for choice in choices for part in ast.walk(choice)]
    return {part.value for part in parts if isinstance(part, ast.Constant)}


def kinds_named_by(node, package):
    modules, tags = modules_named_by(node, package), tags_named_by(node)
    # A class can be reached through a package that holds its module, as in `lines.bpe.Bpe`.
    attribute = ast.unparse(node) if isinstance(node, ast.Attribute) else ""
    return {
        kind
        for kind, cls in CLASSES.items()
        if kind in tags or cls.__module__ in modules or attribute.endswith(ENDINGS[kind])
    }


def kinds_named_in(source, package):
    nodes = ast.walk(ast.parse(source))
    return {(node.lineno, kind) for node in nodes for kind in kinds_named_by(node, package)}


@pytest.mark.parametrize(
    "source",
    [
        "import {module}",
        "def late(): from {module} import anything",
        "from {package} import {file} as other",
        "from .{file} import anything",
        "import_module('{module}')",
        "isinstance(step, {module}.{name})",
        "step_class('bpe')",
        "step.kind != 'bpe'",
        "bound.step.kind in ('other', 'bpe')",
        "[step.kind for step in steps] == ['bpe']",
        "match step.kind:\n case 'other' | 'bpe': pass",
    ],
)
def test_each_way_of_naming_a_kind_is_noticed(source):
    module, name = CLASSES["bpe"].__module__, CLASSES["bpe"].__name__
    package, _, file = module.rpartition(".")
    source = source.format(module=module, name=name, package=package, file=file)
    assert kinds_named_in(source, package) == {(1, "bpe")}


def test_only_its_file_and_the_registry_name_a_kind():
    offences = []
    for path, source in SOURCES.items():
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        module, package = ".".join(parts), ".".join(parts[:-1])
        offences += [
            f"{'/'.join(parts)}.py:{line} names {kind}"
            for line, kind in sorted(kinds_named_in(source, package))
            if module not in (CLASSES[kind].__module__, step_class.__module__)
        ]
    assert not offences, "\n".join(offences)


def test_the_portable_package_imports_only_what_an_export_has():
    allowed, root = {*sys.stdlib_module_names, "regex", "sentencex"}, PACKAGE / "portable"
    imported = set()
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(SOURCES[path])):
            match node:
                case ast.Import(names):
                    imported |= {name.name.partition(".")[0] for name in names}
                case ast.ImportFrom(module, _, 0):
                    imported.add(module.partition(".")[0])
                case ast.ImportFrom(_, _, level):
                    assert level <= len(path.relative_to(root).parts), f"{path} leaves the package"
    assert "regex" in imported and imported - allowed == set()


def test_no_two_classes_share_a_name():
    names = Counter(re.findall(r"^class (\w+)", "".join(SOURCES.values()), re.MULTILINE))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
