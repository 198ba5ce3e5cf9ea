"""Downloads, from a server on loopback."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from preproc.errors import PreprocError
from tests.recipes import lines_of

FILES = {"train.en.gz": gzip.compress(b"one\n"), "train.de.gz": gzip.compress(b"eins\n")}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/raw/")
        self.server.asked.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(FILES[name]))
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = dict(FILES), []
        sha256 = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        url = f"http://127.0.0.1:{server.server_port}/raw"
        project.recipe(splits={"train": "train.{lang}"}, data={"url": url, "sha256": sha256})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_files_are_fetched_once(project, server):
    for _ in range(2):
        assert lines_of(project.run().text("train", "de")) == ["eins"]
    assert server.asked == [*FILES]


def test_with_data_nothing_is_fetched_checked_or_removed(project, server):
    project.run()
    project.pairs("mine/train", [("two", "zwei")])
    assert lines_of(project.run(data=project.folder / "mine").text("train", "de")) == ["zwei"]
    project.run()
    assert server.asked == [*FILES]


@pytest.mark.parametrize(
    ("served", "message"),
    [
        (FILES["train.de.gz"][::-1], "does not have the recipe's sha256"),
        (FILES["train.de.gz"][:9], "cannot download"),
        (None, "HTTP status 404"),
    ],
    ids=["other", "cut", "missing"],
)
def test_a_bad_download_is_not_kept(project, server, served, message):
    server.files = {name: each for name, each in (FILES | {"train.de.gz": served}).items() if each}
    with pytest.raises(PreprocError, match=message):
        project.run()
    assert [path.name for path in (project.work / "download").iterdir()] == ["train.en.gz"]


def test_a_changed_file_is_not_replaced(project, server):
    project.write("work/download/train.en.gz", "mine\n")
    with pytest.raises(PreprocError, match="remove it to download it again"):
        project.run()
    assert lines_of(project.work / "download/train.en.gz") == ["mine"]
