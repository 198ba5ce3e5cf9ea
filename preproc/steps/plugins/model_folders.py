"""A folder that a plug-in's `Path` names, such as a pretrained model: watched, but never copied.

The step keeps a listing of the folder's digests. A trained model stores the folder's name, to find
it again, and that listing, to know that it is unchanged.
"""

import glob
import hashlib
import json
import os
from pathlib import Path

import msgspec

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of, digest_of_file
from preproc.steps.code_folders import folder_with
from preproc.steps.context import LearningInput, Resource, StepContext

# A sampled digest reads this many evenly spread pieces, and so all of a file of up to 4 MiB.
PIECES, PIECE_BYTES = 64, 64 << 10


class FolderListing(msgspec.Struct, frozen=True):
    # The digest of every byte, so that any change redoes the step.
    sha256: str
    # Each file's sampled digest, by its path within the folder. These are quick to check.
    files: dict[str, str]


def parse_listing(content: bytes) -> FolderListing:
    return msgspec.convert(json.loads(content), FolderListing)


def listing_resource(role: str, folder: Path, context: StepContext) -> Resource:
    """The listing of all but hidden files. It is made anew only after one of them was written."""
    if Path(os.path.realpath(context.resource_folder)).is_relative_to(os.path.realpath(folder)):
        raise PreprocError(f"{folder} holds the work folder, so each run would change it")
    names = glob.glob("**", root_dir=folder, recursive=True)
    paths = {
        name: folder / name
        for name in sorted(names)
        if os.path.isfile(folder / name) and "__pycache__" not in name
    }

    def make(_: LearningInput) -> bytes:
        whole = digest_of(*map(digest_of_file, paths.values()))
        samples = {name: _sampled_digest(path) for name, path in paths.items()}
        return json.dumps({"sha256": whole, "files": samples}).encode()

    return Resource(role, make, joint=True, sources=[*paths.values()], cache_key=[*paths])


def find_model_folder(role: str, folder: Path, context: StepContext) -> Path:
    """The folder's path. A recipe's step has that already, and a stored step only its name."""
    if folder.is_absolute():
        return folder
    samples = parse_listing(context.files[role]).files
    digests = {f"{folder}/{name}": digest for name, digest in samples.items()}
    shown = f"the folder {str(folder)!r}, or a link to it,"
    return folder_with(digests, context, digest_of=_sampled_digest, shown=shown) / folder


def _sampled_digest(path: Path) -> str:
    """A digest that tells one model's weights from another's without reading gigabytes."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        starts = range(0, size, max(size // PIECES, PIECE_BYTES))
        pieces = [os.pread(file.fileno(), PIECE_BYTES, start) for start in starts]
    return hashlib.sha256(b"".join([b"%d " % size, *pieces])).hexdigest()
