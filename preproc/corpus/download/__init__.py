"""Downloading a raw file and checking it."""

from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.atomic import make_folder, unwritable
from preproc.files.fingerprint import digest_of_file
from preproc.files.reader import check_stored


def fetch(url: str, sha256: str, path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise PreprocError(f"{path} is a link to nothing; remove it to download the file")
    if not path.exists():
        make_folder(path.parent)
        from preproc.corpus.download.transfer import download  # requests is slow to import

        try:
            download(url, sha256.lower(), path)
        except OSError as error:
            raise unwritable(path, error) from None
    elif digest_of_file(check_stored(path)) != sha256.lower():
        # It may be the user's own work, so it is not replaced.
        raise PreprocError(
            f"{path} does not have the recipe's sha256; remove it to download it again, "
            "or use it as it is with --data"
        )
