"""A `preproc` whose process is forked from one that has done the imports.

Importing takes longer than most commands of the tests do. A forked command is still a process of
its own, but not its caller's child: a test that signals or watches one needs the real `preproc`.
"""

import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.warm import client

HERE = Path(__file__).parent
# Forks share their server's hash seed. Two servers take turns, so that a result which depends on
# the order of a set still differs from one command to the next. Trainings are compared with those
# in the tests' own process, which has another seed.
SERVERS = {"text": 2, "torch": 1}


@contextmanager
def serving():
    """Yield the folder that holds the warm `preproc`. A server warms up at its first command."""
    if sys.platform != "linux":  # forking is not safe there
        yield Path(sys.executable).parent
        return
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for kind, count in SERVERS.items():
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(folder / kind))
                listener.listen()
                descriptor = listener.fileno()
                command = [sys.executable, "-P", HERE / "server.py", kind, str(descriptor)]
                for _ in range(count):
                    server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[descriptor])
                    stack.enter_context(server)
                    stack.callback(server.kill)
        (folder / "preproc").write_text(
            f"#!{sys.executable} -IS\n"
            f"import sys; sys.path.append({str(HERE)!r})\n"
            f"import client; client.main({str(folder)!r}, {client.inheritance()!r})\n"
        )
        (folder / "preproc").chmod(0o755)
        yield folder
