"""From the checkout to an sdist, from that to a wheel, and from that to a trained model."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest

from tests.processes import ROOT


def run(*command, folder, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", folder, folder=ROOT)
    return next(folder.glob("*.tar.gz"))


def install(sdist, folder, **environment):
    """Into a new environment, which borrows only this one's third-party packages."""
    venv.create(folder / "venv")
    site = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = folder / "venv/bin/python", "-m", "pip", "install", "--no-deps", "--no-build-isolation"
    run(
        *pip,
        "--no-cache-dir",
        "--ignore-installed",
        sdist,
        folder=folder,
        env=os.environ | environment,
    )
    return folder / "venv/bin/preproc", site


def check_notices(site):
    licence = metadata.distribution("sacremoses").read_text("licenses/LICENSE")
    assert "Copyright" in licence
    tables = site / "preproc/native/tables"
    assert (tables / "LICENSE.sacremoses").read_text() == licence
    assert all(name in (tables / "NOTICE").read_text() for name in ("omorfi", "Daniel Naber"))


def test_an_installed_copy_trains(sdist, tmp_path):
    # Optimizing takes most of a build's time, and every other test runs optimized kernels.
    (compiler := tmp_path / "cc").write_text('#!/bin/sh\nexec cc "$@" -O0\n')
    compiler.chmod(0o755)
    preproc, site = install(sdist, tmp_path, CC=str(compiler))
    assert len([*site.rglob("*.so")]) == len([*(ROOT / "preproc").rglob("*.pyx")])
    check_notices(site)
    run(preproc, "init", ".", folder=tmp_path)
    done = run(preproc, "train", "recipe.toml", "--max-updates", "2", folder=tmp_path)
    assert "compiler" not in done.stderr
    assert len((tmp_path / "work/model/train.csv").read_text().splitlines()) == 3


def test_without_a_compiler_the_reference_engine_runs(sdist, tmp_path):
    preproc, site = install(sdist, tmp_path, CC="/no/such/compiler")
    assert not [*site.rglob("*.so")]
    check_notices(site)
    run(preproc, "init", "pieces", folder=tmp_path)
    assert "is ready" in run(preproc, "run", "pieces/recipe.toml", folder=tmp_path).stderr
    run(preproc, "init", "--moses", ".", folder=tmp_path)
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
