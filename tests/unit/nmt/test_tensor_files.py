import os
import subprocess
import sys

import pytest
import torch

from preproc.nmt.store.model_folder import WeightsRecord
from preproc.nmt.store.tensor_files import read_tensors, write_tensors

RECORD = WeightsRecord('the "best" é\x01', [3])


def test_equal_tensors_give_equal_bytes_under_the_usual_mode(tmp_path):
    tensors, written = {"b": torch.ones(2, 3).T, "a": torch.tensor(7.0)}, set()
    for _ in range(10):
        write_tensors(tmp_path / "file", tensors, RECORD)
        written.add((tmp_path / "file").read_bytes())
    assert len(written) == 1 and os.listdir(tmp_path) == ["file"]
    found, record = read_tensors(tmp_path / "file", WeightsRecord)
    torch.testing.assert_close(found, tensors)
    assert record == RECORD
    (tmp_path / "other").touch()
    assert (tmp_path / "file").stat().st_mode == (tmp_path / "other").stat().st_mode


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_writing_needs_no_copy_and_a_full_disk_leaves_the_earlier_file(tmp_path):
    program = """if True:
        import pathlib, resource, torch
        from preproc.errors import PreprocError
        from preproc.nmt.store.model_folder import WeightsRecord
        from preproc.nmt.store.tensor_files import write_tensors
        arguments = pathlib.Path("file"), {"a": torch.ones(20_000_000)}, WeightsRecord("", [1])
        used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (used + (16 << 20), -1))
        write_tensors(*arguments)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
        try:
            write_tensors(*arguments)
        except PreprocError as error:
            print(error)
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.startswith(b"cannot write file: "), done.stderr
    assert os.listdir(tmp_path) == ["file"]
    assert read_tensors(tmp_path / "file", WeightsRecord)[0]["a"].numel() == 20_000_000
