"""Coverage-guided fuzzing under AddressSanitizer. `make fuzz` runs it.

A copy of the package is built with clang's instrumentation, and atheris drives each target.
An input that fails is saved in tests/fuzzing/findings, where the test suite replays it.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import atheris

HERE = Path(__file__).resolve().parent
FLAGS = "-fsanitize=address,fuzzer-no-link -fno-omit-frame-pointer -DPREPROC_FUZZING -w"


def build(folder):
    for package in ("preproc", "tests"):
        shutil.copytree(
            HERE.parent.parent / package,
            folder / package,
            ignore=shutil.ignore_patterns("*.so", "__pycache__"),
            dirs_exist_ok=True,
        )
    # The portable paths are the ones that other tests do not reach.
    compiler = {"CC": "clang", "LDSHARED": "clang -shared", "CFLAGS": f"{FLAGS} -DPREPROC_PORTABLE"}
    command = [sys.executable, "-m", "preproc.native.build"]
    subprocess.run(command, cwd=folder, env=os.environ | compiler, check=True)


def fuzz(name, seconds):
    """In the instrumented process."""
    with atheris.instrument_imports(include=["preproc"]):
        from tests.fuzzing import targets
    target, corpus = getattr(targets, name), Path("corpus", name)
    corpus.mkdir(parents=True, exist_ok=True)
    (corpus / "seed").write_bytes(targets.TARGETS[target])
    findings = os.environ["FINDINGS"]
    longest = max(400, 2 * len(targets.TARGETS[target]))
    options = [
        f"-max_total_time={seconds}",
        f"-max_len={longest}",
        f"-artifact_prefix={findings}/{name}-",
    ]
    atheris.Setup([name, str(corpus), *options], target)
    atheris.Fuzz()


def main():
    from tests.fuzzing.targets import TARGETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[target.__name__ for target in TARGETS])
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    options = parser.parse_intermixed_args()
    build(options.folder)
    (HERE / "findings").mkdir(exist_ok=True)
    environment = os.environ | {
        "LD_PRELOAD": f"{atheris.path()}/asan_with_fuzzer.so",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "PYTHONMALLOC": "malloc",
        "FINDINGS": str(HERE / "findings"),
    }
    failed = False
    for name in options.names:
        script = f"from tests.fuzzing.campaign import fuzz; fuzz({name!r}, {options.seconds})"
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=options.folder, env=environment, capture_output=True
        )
        log = (done.stdout + done.stderr).decode(errors="replace")
        summary = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log)
        if done.returncode or not summary:
            failed = True
            print(f"{name}: FAILED\n{done.stdout.decode()[-1500:]}{log[-2500:]}", flush=True)
        else:
            print(f"{name}: {summary[1]} inputs, {summary[2]} edges, no finding", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
