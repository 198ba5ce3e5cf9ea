"""`server.py KIND LISTENER` does a command's imports once, and then forks for each client."""

import atexit
import fcntl
import gc
import importlib
import io
import marshal
import os
import signal
import socket
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress

# Running these also fills the caches of compiled patterns, tables and templates.
TEXT_COMMANDS = [
    "init .",
    "run recipe.toml -j 1",
    "tokenize data/test.en -o tokens -j 1 --engine reference",
]
# torch imports its compiler for the first optimizer.
TORCH_MODULES = ["torch._dynamo", "preproc.nmt.api", "preproc.nmt.training.run"]


def warm_up(kind):
    from preproc.cli.main import preproc

    gc.disable()
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        suppress(Exception),  # the tests will show what is broken
    ):
        for command in TEXT_COMMANDS if kind == "text" else TEXT_COMMANDS[:2]:
            preproc.main(command.split(), standalone_mode=False)
        for module in TORCH_MODULES if kind == "torch" else []:
            importlib.import_module(module)
    gc.freeze()
    gc.enable()


def die_with(descriptor):
    """Have the kernel send a fatal SIGIO when the other end of a pipe or socket is closed."""
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)


def serve(kind, listener):
    """Return only in a forked child, with the connection to its client."""
    clients = {}

    def report_ends(*_):
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with clients.pop(ended[0]) as client, suppress(OSError):
                    client.send(b"%d" % os.waitstatus_to_exitcode(ended[1]))

    client, _ = listener.accept()
    warm_up(kind)
    signal.signal(signal.SIGCHLD, report_ends)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # until the child is on the list
    while pid := os.fork():
        clients[pid] = client
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        client, _ = listener.accept()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    for other in [listener, *clients.values()]:
        other.close()
    return client


def take_over(client):
    """Take the client's standard streams, arguments, environment, folder and umask."""
    for number, descriptor in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    with client.makefile("rb") as request:
        sys.argv, environment, folder, umask = marshal.load(request)
    die_with(client)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    os.umask(umask)
    # Python chose each stream's buffering by what the server's descriptor was.
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        old, unbuffered = getattr(sys, name), bool(number and environment.get("PYTHONUNBUFFERED"))
        file = open(number, old.mode + "b", 0 if unbuffered else -1, closefd=False)  # noqa: SIM115
        by_line = name == "stderr" or file.isatty()
        stream = io.TextIOWrapper(file, old.encoding, old.errors, "\n", by_line, unbuffered)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def run_command():
    """End as Python would, but without taking every module apart."""
    from preproc.cli.main import main

    status = 0
    try:
        main()
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    die_with(sys.stdin)
    connection = serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
    take_over(connection)
    run_command()
