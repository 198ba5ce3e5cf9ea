"""Downloading a raw file and checking it."""

from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.atomic import writing
from preproc.files.fingerprint import digest_of_file
from preproc.files.reader import check_stored


def fetch(url: str, sha256: str, path: Path) -> None:
    """Download the file to `path`, or check its digest if it is there already."""
    if path.is_symlink() and not path.exists():
        raise PreprocError(f"{path} is a link to nothing; remove it to download the file")
    if not path.exists():
        from preproc.corpus.download.transfer import download  # requests is slow to import

        with writing(path):
            download(url, sha256.lower(), path)
    elif digest_of_file(check_stored(path)) != sha256.lower():
        # It may be the user's own work, so it is not replaced.
        raise PreprocError(
            f"{path} does not have the recipe's sha256; remove it to download it again, "
            "or use it as it is with --data"
        )
