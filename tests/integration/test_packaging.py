"""From the checkout to an sdist, from that to a wheel, and from that to a trained model."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from importlib import metadata
from pathlib import Path

import pytest

from tests.processes import ROOT

# A kernel that needs both a header and the declarations of another kernel.
COMPILED_AGAIN = "preproc/text/moses/_tokenizer.pyx"


def run(*command, folder, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", folder, folder=ROOT)
    return next(folder.glob("*.tar.gz"))


def install(source, folder, **environment):
    """Into a new environment, which borrows only this one's third-party packages."""
    venv.create(folder / "venv")
    site = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = folder / "venv/bin/python", "-m", "pip", "install", "--no-deps", "--no-build-isolation"
    run(
        *pip,
        "--no-cache-dir",
        "--ignore-installed",
        source,
        folder=folder,
        env=os.environ | environment,
    )
    return folder / "venv/bin/preproc", site


def init_small_project(preproc, folder, *options):
    run(preproc, "init", folder, *options, folder=folder.parent)
    for side in folder.glob("data/train.*"):
        side.write_bytes(b"".join(side.read_bytes().splitlines(keepends=True)[:400]))


def check_notices(site):
    licence = metadata.distribution("sacremoses").read_text("licenses/LICENSE")
    assert "Copyright" in licence
    tables = site / "preproc/native/tables"
    assert (tables / "LICENSE.sacremoses").read_text() == licence
    assert all(name in (tables / "NOTICE").read_text() for name in ("omorfi", "Daniel Naber"))


def test_the_sdist_has_all_that_the_kernels_are_built_from(sdist):
    sources = [
        path
        for suffix in ("pyx", "pxd", "pxi", "h")
        for path in ROOT.glob(f"preproc/**/*.{suffix}")
    ]
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert sources and {str(path.relative_to(ROOT)) for path in sources} <= packed


def test_an_installed_copy_trains(sdist, tmp_path):
    """Installing the checkout has compiled every kernel, so the wheel compiles only one again."""
    run("tar", "xf", sdist, folder=tmp_path)
    (source,) = tmp_path.iterdir()
    borrowed = {path.relative_to(source) for path in source.rglob("*.pyx")} - {Path(COMPILED_AGAIN)}
    for kernel in borrowed:
        (source / kernel).unlink()
    preproc, site = install(source, tmp_path)
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    assert [*site.rglob("*.so")] == [(site / COMPILED_AGAIN).with_suffix(suffix)]
    for library in (kernel.with_suffix(suffix) for kernel in borrowed):
        shutil.copy(ROOT / library, site / library)
    check_notices(site)
    init_small_project(preproc, tmp_path)
    assert run(preproc, "tokenize", "-l", "en", folder=tmp_path, input="a, b").stdout == "a , b\n"
    done = run(preproc, "train", "recipe.toml", "--max-updates", "2", folder=tmp_path)
    assert "compiler" not in done.stderr
    assert len((tmp_path / "work/model/train.csv").read_text().splitlines()) == 3


def test_without_a_compiler_the_reference_engine_runs(sdist, tmp_path):
    preproc, site = install(sdist, tmp_path, CC="/no/such/compiler")
    assert not [*site.rglob("*.so")]
    check_notices(site)
    init_small_project(preproc, tmp_path / "pieces")
    assert "is ready" in run(preproc, "run", "pieces/recipe.toml", folder=tmp_path).stderr
    init_small_project(preproc, tmp_path, "--moses")
    done = run(preproc, "run", "recipe.toml", "--workdir", "slow", folder=tmp_path)
    assert done.stderr.count("without a C compiler") == 1

    run("preproc", "run", "recipe.toml", "--workdir", "fast", folder=tmp_path)
    slow, fast = (
        {path.name: path.read_bytes() for path in (tmp_path / work).glob("data-bin/[!.]*")}
        for work in ("slow", "fast")
    )
    assert slow == fast != {}


def test_nothing_is_built_without_the_licence_of_sacremoses(tmp_path):
    (name,) = Path(sysconfig.get_path("purelib")).glob("sacremoses-*.dist-info")
    shutil.copytree(name, tmp_path / name.name, ignore=shutil.ignore_patterns("LICENSE"))
    command = sys.executable, "-m", "preproc.native.build"
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "without its LICENSE" in done.stderr
    assert not [*tmp_path.rglob("*.prefixes")]
