"""Stands in for `preproc`: has a server fork the command, and ends as the command did.

It starts the real `preproc` instead wherever a fork would not behave like a new process.
Its own start-up is part of every command's time, so it imports only what is built in.
"""

import _signal
import _socket
import marshal
import os
import resource
import sys

NEED_TORCH = {"train", "translate", "evaluate", "export", "generate", "probe", "inspect", "plot"}
# The beginnings of variables that the loader, Python or a library reads only once, as it starts.
START_UP_VARIABLES = (
    *("LD_", "MALLOC_", "PYTHON", "LC_", "LANG", "HOME", "TMPDIR"),
    *("OMP_", "MKL_", "CUDA_", "HF_"),
)
# What these options do depends on what the process has loaded already.
START_UP_OPTIONS = "--max-memory", "--threads"


def inheritance():
    """What a forked command would get from the server, and not from its caller."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(START_UP_VARIABLES) and name != "PYTHONUNBUFFERED"
    }
    limits = [resource.getrlimit(limit) for limit in range(resource.RLIMIT_AS + 1)]
    del limits[resource.RLIMIT_NOFILE]  # the pool raises this one
    ignores_ctrl_c = _signal.getsignal(_signal.SIGINT) == _signal.SIG_IGN
    return variables, limits, ignores_ctrl_c, os.sched_getaffinity(0)


def main(folder, servers_inheritance):
    real, arguments = os.path.join(os.path.dirname(sys.executable), "preproc"), sys.argv[1:]
    if (
        inheritance() != servers_inheritance
        or sorted(os.listdir("/dev/fd")) != ["0", "1", "2", "3"]  # 3 is the listing's own
        or any(argument.startswith(START_UP_OPTIONS) for argument in arguments)
    ):
        os.execv(real, [real, *arguments])

    server = _socket.socket(_socket.AF_UNIX)
    server.connect(os.path.join(folder, "torch" if NEED_TORCH & {*arguments[:1]} else "text"))
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(marshal.dumps(([real, *arguments], dict(os.environ), os.getcwd(), os.umask(0))))
    status = int(server.recv(16))
    if status < 0:
        if status != -_signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        _signal.raise_signal(-status)
    os._exit(status)
