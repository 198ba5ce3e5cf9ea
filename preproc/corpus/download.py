"""Downloading a raw file and checking it."""

from pathlib import Path
from typing import Any

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.progress import Progress

TIMEOUT_SECONDS = 60


def fetch(url: str, sha256: str, path: Path) -> None:
    if not path.exists():
        _download(url, sha256, path)
    elif digest_of_file(path) != sha256.lower():
        # It may be the user's own work, so it is not replaced.
        raise PreprocError(
            f"{path} does not have the recipe's sha256; remove it to download it again, "
            "or use it as it is with --data"
        )


def _download(url: str, sha256: str, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    with Progress(path.name) as progress:
        downloader = pooch.HTTPDownloader(progressbar=_Bar(progress), timeout=TIMEOUT_SECONDS)
        try:
            pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader)
        except OSError as error:  # the errors of requests are of this kind
            status = getattr(getattr(error, "response", None), "status_code", None)
            reason = f"HTTP status {status}" if status else error.strerror or type(error).__name__
            raise PreprocError(
                f"cannot download {url}: {reason}; fetch the files yourself, and give their "
                "folder with --data"
            ) from None
        except ValueError:
            raise PreprocError(
                f"{url} does not have the recipe's sha256, so it was discarded; try again, "
                "or check the recipe"
            ) from None


class _Bar:
    """A `Progress` as pooch's tqdm bar. After `reset`, pooch repeats the whole size."""

    total = 0

    def __init__(self, progress: Progress) -> None:
        self._progress: Progress | None = progress

    def update(self, amount: int) -> None:
        if self._progress:
            self._progress.update(amount)

    def reset(self, *unused: Any) -> None:
        self._progress = None

    close = reset
