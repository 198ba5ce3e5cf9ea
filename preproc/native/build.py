"""Builds the Cython kernels. `python -m preproc.native.build [NAME...]` rebuilds them in place."""

import compileall
import os
import subprocess
import sys
from glob import glob
from importlib import metadata
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Distribution, Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, FileError, PlatformError

DIRECTIVES = {
    "language_level": 3,
    "binding": False,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}
HEADERS = os.path.join("preproc", "native")
TABLES = os.path.join("preproc", "native", "tables")


def kernels(patterns: list[str]) -> list[Extension]:
    """An extension module for each .pyx file that the glob patterns match."""
    sources = sorted(path for pattern in patterns for path in glob(pattern, recursive=True))
    return [
        Extension(
            source.removesuffix(".pyx").replace(os.sep, "."),
            [source],
            include_dirs=[HEADERS],
            depends=glob(os.path.join(HEADERS, "*.h")),
            extra_compile_args=["-O3", "-g0"],
        )
        for source in sources
    ]


def notices() -> dict[str, str]:
    """The licence and notice that must accompany the tables, by file name."""
    from sacremoses._data_nonbreaking_prefixes import NONBREAKING_PREFIXES

    source = metadata.distribution("sacremoses")
    licence = source.read_text("licenses/LICENSE") or source.read_text("LICENSE")
    if not licence:
        raise FileError("sacremoses is installed without its LICENSE; reinstall it with pip")
    lines = [
        f"The tables in this folder are derived from sacremoses {source.version}, whose licence is",
        "in LICENSE.sacremoses. Its prefix lists name their sources in the comments below.",
    ]
    for name, text in NONBREAKING_PREFIXES.items():
        comments = [line for line in text.splitlines() if line[:1] == "#" or name == "README.txt"]
        lines += ["", f"{name}:", *comments] if comments else []
    return {"LICENSE.sacremoses": licence, "NOTICE": "\n".join(lines) + "\n"}


class BuildKernels(build_ext):  # type: ignore[misc]
    """Compiles every kernel. Without a compiler the install goes on, for the reference engine."""

    def finalize_options(self) -> None:
        # pyproject.toml lists one extension, whose sources are a pattern for all kernels.
        listed = self.distribution.ext_modules
        if any("*" in source for entry in listed for source in entry.sources):
            self.distribution.ext_modules = kernels(listed[0].sources)
        super().finalize_options()
        self.parallel = os.cpu_count()

    def build_extensions(self) -> None:
        if not self._compiler_works():
            self.warn("no working C compiler: only the reference engine will run")
            self.extensions.clear()
            return
        translated = cythonize(  # type: ignore[no-untyped-call]
            self.extensions,
            build_dir=self.build_temp,
            compiler_directives=DIRECTIVES,
            quiet=True,
            nthreads=self.parallel if len(self.extensions) > 1 else 0,
        )
        for extension, source in zip(self.extensions, translated, strict=True):
            extension.sources = source.sources
        super().build_extensions()

    def run(self) -> None:
        in_place = self.inplace or self.editable_mode
        folder = TABLES if in_place else os.path.join(self.build_lib, TABLES)
        os.makedirs(folder, exist_ok=True)
        for name, text in notices().items():
            Path(folder, name).write_text(text, encoding="utf-8")
        # The tables need no kernel, so they are derived while the kernels compile.
        with subprocess.Popen([sys.executable, "-m", "preproc.native.derive", folder]) as deriving:
            super().run()
            if in_place:
                # As pip does for a wheel. Python may not be allowed to, and would start slowly.
                compileall.compile_dir("preproc", quiet=1)
        if deriving.returncode:
            raise ExecError("the character tables could not be derived from sacremoses")

    def _compiler_works(self) -> bool:
        os.makedirs(self.build_temp, exist_ok=True)
        probe = os.path.join(self.build_temp, "probe.c")
        with open(probe, "w") as file:
            file.write("#include <Python.h>\n#include <sys/mman.h>\n")
        try:
            self.compiler.compile([probe], output_dir=self.build_temp)
        except (CCompilerError, ExecError, PlatformError):
            return False
        return True


if __name__ == "__main__":
    chosen = kernels([f"preproc/**/{name}.pyx" for name in sys.argv[1:] or ["*"]])
    command = BuildKernels(Distribution({"ext_modules": chosen, "packages": ["preproc"]}))
    command.inplace = True
    command.ensure_finalized()
    command.run()
