"""Downloading a raw file in as many requests as it takes, and checking its digest."""

import hashlib
import os
import re
import shutil
import tempfile
from io import BufferedRandom
from pathlib import Path
from time import sleep

from preproc import messages
from preproc.corpus.download.request import CUT, RequestFailure, decoded, request
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.paths import beside
from preproc.files.reading.reader import check_stored
from preproc.files.writing.atomic import PartialFile, writing
from preproc.progress import Progress

# The seconds between tries. A try that gets further than any before it starts the list again.
PAUSES = 0.5, 1, 2, 4, 8
LONGEST_PAUSE = 120
# A URL's user and password. The second branch allows a slash in the password, but not `:80/a@b`.
CREDENTIALS = r"(?<=://)([^/]*@|[^/:]*:(?!\d+/).*@)"


def fetch(url: str, sha256: str, path: Path) -> None:
    """Download the file to `path`, or check its digest if it is there already.

    After a failure, what has arrived stays in a hidden partial file, and a later run goes on.
    """
    if path.exists():
        # It may be the user's work, so it is not replaced.
        if digest_of_file(check_stored(path)) != sha256.lower():
            raise PreprocError(
                f"{path} does not have the recipe's sha256; remove it to download it again, "
                "or use it as it is with --data"
            )
        return
    if path.is_symlink():
        raise PreprocError(f"{path} is a link to nothing; remove it to download the file")
    partial = PartialFile(path)
    with writing(path), open(partial.descriptor, "r+b") as file:
        try:
            _Transfer(url=url, sha256=sha256.lower(), path=path, file=file).run()
        except BaseException:
            if not os.fstat(partial.descriptor).st_size:
                partial.discard()
            raise
        partial.commit()


class _Transfer:
    def __init__(self, *, url: str, sha256: str, path: Path, file: BufferedRandom) -> None:
        self._url = url
        self._shown_url = re.sub(CREDENTIALS, "", url, count=1)
        self._sha256 = sha256
        self._path = path
        self._file = file
        # Whether the file has parts from several replies.
        self._spliced = False

    def run(self) -> None:
        for _ in range(2):
            if self._receive_with_retries():
                return
            self._file.truncate(0)
            # Only parts from several replies can be of two versions of the file.
            if not self._spliced:
                break
        raise PreprocError(
            f"{self._shown_url} does not have the recipe's sha256, so it was discarded; "
            "try again, or check the recipe"
        )

    def _receive_with_retries(self) -> bool:
        """Get the rest of the file, and return whether the whole has the digest."""
        failures, furthest = 0, self._size()
        while True:
            try:
                return self._receive(furthest)
            except RequestFailure as failure:
                if self._size() > furthest:
                    failures, furthest = 0, self._size()
                if failure.wait is None or failures == len(PAUSES):
                    size = self._size()
                    again = f"run again to go on from byte {size:,}, or " if size else ""
                    raise PreprocError(
                        f"cannot download {self._shown_url}: {failure}; {again}fetch the files "
                        "yourself, and give their folder with --data"
                    ) from None
                pause = min(max(PAUSES[failures], failure.wait), LONGEST_PAUSE)
                messages.note(f"{self._path.name}: {failure}; trying again in {pause:.3g} s")
            sleep(pause)
            failures += 1

    def _receive(self, furthest: int) -> bool:
        """One try of `_receive_with_retries`. `furthest` is the most bytes that any has reached."""
        with request(self._url, self._size()) as reply:
            self._spliced = reply.start > 0
            self._file.truncate(self._file.seek(reply.start))
            with Progress(self._path.name, reply.total, initial=reply.start) as progress:
                for piece in reply.pieces:
                    progress.update(self._file.write(piece))
        if self._size() < (reply.total or 0):
            raise RequestFailure(CUT)
        # Some servers call a .gz file encoded, and others compress unasked. The digest tells which.
        if self._matches(self._file) or self._decode(reply.content_encoding):
            return True
        # Where the server gives no length, a cut looks like the end.
        if reply.total is None and self._size() > furthest:
            raise RequestFailure("the connection may have been cut")
        return False

    def _decode(self, content_encoding: str) -> bool:
        """Undo the Content-Encoding and return True, if that gives the digest."""
        if not content_encoding:
            return False
        with tempfile.TemporaryFile(dir=self._path.parent) as plain:
            # Opened anew, as the decoder closes what it has read.
            with open(beside(self._path, "partial"), "rb") as encoded:
                plain.writelines(decoded(encoded, content_encoding))
            if matches := self._matches(plain):
                plain.seek(0)
                self._file.truncate(self._file.seek(0))
                shutil.copyfileobj(plain, self._file)
                self._file.flush()
        return matches

    def _matches(self, file: BufferedRandom) -> bool:
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest() == self._sha256

    def _size(self) -> int:
        return self._file.seek(0, os.SEEK_END)
