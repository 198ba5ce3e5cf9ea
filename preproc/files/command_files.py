"""The files that a command depends on: those it names, and the scripts that they name or import.

A recipe redoes a `command` step when one of these changes. The search is a heuristic.
Only names and wildcards are looked up, and no tree is searched. So a big folder costs nothing,
and a file that nothing names, such as a log or bytecode, does not count.
"""

import glob
import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

SCRIPT_SUFFIXES = {
    *(".py", ".sh", ".bash", ".pl", ".perl", ".pm", ".rb", ".js", ".mjs", ".cjs", ".ts"),
    *(".lua", ".awk", ".sed", ".R", ".r", ".php"),
}
MODULE_ENDINGS = ("", ".py", "/__init__.py", "/__main__.py", ".pm", ".rb", ".js", ".lua")
MAX_SCRIPT_BYTES = 1 << 20

_WORD = re.compile(r"""[^\s|&;<>()\[\]'"`=,:\0]+""")
# Logs and devices. /dev/stdin can be a regular file too, but is not the program's. /dev/shm
# is an ordinary folder.
_NO_INPUT = re.compile(r"/dev/(?!shm/).*|.*\.log")
# A file that the command writes, as after `>` or `tee`.
_WRITTEN = re.compile(
    r"""(?:>|\btee(?: -a)? |--(?:log|cache)(?:[-_]?file)?[= ])\s*['"]?([^\s|&;)'"]+)"""
)
# `$HERE/tool.py`, `$(dirname $0)/tool.py` and `-ftool.sed` all end in a name.
_BEFORE_NAME = re.compile(r"^(?:\$\{?\w+\}?/|/|-\w??f|-\w)")
_COMMENT = re.compile(r'(?ms)^\s*#.*?$|""".*?"""')
_QUOTED = re.compile(r"""'[^'\n]*'|"[^"\n]*"|`[^`\n]*`""")
_PYTHON_IMPORT = re.compile(r"\b(?:from +([\w.]+) +)?import\b *(\([^)]*\)|(?:[\w., ]|\\\n)+)")
# In a shell script, these files are programs whatever their suffix.
_INTERPRETED = re.compile(
    r"""\b(?:(?:sed|[gm]?awk)(?: +-\w+)*? +-\w*f|python[\d.]*|perl|(?:ba)?sh)"""
    r""" +['"]?([^\s|&;)'"]+)"""
)
_OTHER_IMPORT = re.compile(
    r"""(?:(?<!\S)-\w??[mM] *|\b(?:use|require|require_relative|from|__import__|import_module"""
    r"""|run_module)\b[ (]*f?['"]?)([\w./:-]+)"""
)


def files_of(arguments: Sequence[str], folder: str) -> list[Path]:
    """The files that a command depends on when it runs in `folder`, an absolute path."""
    search, text = _Search(Path(folder)), " ".join(arguments)
    words, written = [*arguments], {*_WRITTEN.findall(text)}
    for argument in arguments:  # it may be a command itself, as after `sh -c`
        with suppress(ValueError):
            words += shlex.split(argument)
    words += [word.partition("=")[2] for word in words] + _WORD.findall(text)
    search.add_words([word for word in words if word not in written], search.folder)
    # A shell expands `rules/*.sed`. Other matches than scripts may be the command's output.
    patterns = {word for word in _WORD.findall(text) if re.fullmatch(r"[\w./-]*\*\.\w+", word)}
    matches = [
        name for pattern in sorted(patterns) for name in sorted(glob.glob(pattern, root_dir=folder))
    ]
    search.add_words(matches, search.folder, only_scripts=True, on_path=False)
    search.add_modules(text)
    for path in search.files:  # the list grows as scripts are read
        if _is_script(path):
            search.add_script(path)
    return search.files


class _Search:
    """Gathers in `files` what words, imports and scripts lead to."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[Path] = []
        # The folders in which relative names and modules are looked up.
        self._roots: list[Path] = []
        self._seen: set[str] = set()
        for entry in ["", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]:
            self._add(folder / entry, self._roots)

    def add_script(self, path: Path) -> None:
        """Add the scripts that this script names or imports."""
        text = _beginning(path, MAX_SCRIPT_BYTES).decode(errors="replace")
        is_shell = path.suffix in (".sh", ".bash") or bool(re.match(r"#!.*sh\b", text))
        text = _COMMENT.sub("", text)
        for parent in path.parent, Path(os.path.realpath(path)).parent:
            self._add(parent, self._roots)
        words = _WORD.findall(text if is_shell else " ".join(_QUOTED.findall(text)))
        # A script may write the other files that it names.
        self.add_words(words, path.parent, only_scripts=True, on_path=is_shell)
        if is_shell:
            self.add_words(_INTERPRETED.findall(text), path.parent, on_path=False)
        self.add_modules(text)

    def add_words(
        self, words: Iterable[str], start: Path, *, only_scripts: bool = False, on_path: bool = True
    ) -> None:
        """Look up each word as a file, as a program on PATH, and as a folder for other names.

        `start` is the folder of the script that holds the words. With `only_scripts`, other files
        are ignored, and without `on_path`, PATH is not searched.
        """
        spellings = (
            name
            for word in dict.fromkeys(words)
            if not _NO_INPUT.fullmatch(word)
            for name in (_expanded(word, start), _BEFORE_NAME.sub("", word))
        )
        names = dict.fromkeys(name for name in spellings if name.strip("/"))
        for path in (root / name for name in names for root in (self.folder, start)):
            if os.path.isdir(path):
                self._add(path, self._roots)
        for name in names:
            paths = [root / name / end for root in self._roots for end in ("", "__main__.py")]
            if on_path and os.sep not in name and (program := shutil.which(name)):
                paths.append(Path(program).absolute())
            for path in filter(_is_script if only_scripts else os.path.isfile, paths):
                self._add(path, self.files)

    def add_modules(self, text: str) -> None:
        """Add the files of the modules that a script's or a command's text imports."""
        for name in dict.fromkeys(_imports_in(text)):
            dots = len(name) - len(name.lstrip("."))  # of a relative import
            parts = [name] if "/" in name else re.split(r"\.|::", name[dots:])
            up = "" if "/" in name else "../" * (dots - 1)
            for root in *self._roots, *_installed_for_editing("" if dots else parts[0]):
                # Importing a.b runs a too.
                stems = [
                    root / up / "/".join(parts[: n + 1]) for n in range(len(parts)) if parts[n]
                ]
                paths = [Path(f"{stem}{ending}") for stem in stems for ending in MODULE_ENDINGS]
                if stems and not parts[-1]:  # the rest is computed, as in f"rules.{language}"
                    paths += sorted(stems[-1].glob("*.py"))
                for path in filter(_is_script, paths):
                    self._add(path, self.files)

    def _add(self, path: Path, paths: list[Path]) -> None:
        if (real := os.path.realpath(path)) not in self._seen:
            self._seen.add(real)
            paths.append(path)


def _expanded(word: str, start: Path) -> str:
    """Expand `~` and variables. A bare variable may name an output, so only scripts count."""
    name = os.path.expanduser(os.path.expandvars(word))
    return name if "/" in word or _is_script(start / name) else word


def _imports_in(text: str) -> Iterator[str]:
    for package, names in _PYTHON_IMPORT.findall(text):
        prefix = f"{package}." if package.strip(".") else package
        yield from (prefix + name for name in re.findall(r"[\w.]+", names))
    yield from _OTHER_IMPORT.findall(text)


def _installed_for_editing(module: str) -> list[Path]:
    """The folder that holds a top-level module, if `pip install -e` has put that on the path."""
    if module.isidentifier() and module not in sys.stdlib_module_names:
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(module)
            if spec and spec.origin and "-packages" not in spec.origin:
                return [Path(spec.origin).parents[bool(spec.submodule_search_locations)]]
    return []


def _is_script(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in SCRIPT_SUFFIXES or _beginning(path, 2) == b"#!")


def _beginning(path: Path, size: int) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(size)
    return b""
