"""Downloading a raw file and checking it."""

from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.atomic import unwritable
from preproc.files.confined import check_stored, own_file
from preproc.files.fingerprint import digest_of_file


def fetch(url: str, sha256: str, path: Path) -> None:
    if not path.exists():
        from preproc.corpus.download.transfer import download  # requests is slow to import

        try:
            download(url, sha256.lower(), own_file(path))
        except OSError as error:
            raise unwritable(path, error) from None
    elif digest_of_file(check_stored(path)) != sha256.lower():
        # It may be the user's own work, so it is not replaced.
        raise PreprocError(
            f"{path} does not have the recipe's sha256; remove it to download it again, "
            "or use it as it is with --data"
        )
