"""Files on the Hugging Face hub, named hf://OWNER/REPOSITORY[@REVISION]/FILE."""

import os
from pathlib import Path
from urllib.parse import unquote

from preproc import messages
from preproc.errors import PreprocError, import_extra
from preproc.files.paths import StrPath

SCHEME = "hf:"


def local_file(path: StrPath) -> StrPath:
    """The path of an hf:// file, once downloaded into the hub's cache. Other paths stay."""
    if not os.fspath(path).startswith(f"{SCHEME}/"):
        return path
    parts = Path(path).parts[1:]
    if len(parts) < 3:
        raise PreprocError("name a file on the hub as hf://OWNER/REPOSITORY[@REVISION]/FILE")
    repository, _, revision = parts[1].partition("@")
    hub = import_extra("huggingface_hub", "sentencepiece")
    if messages.quiet:
        import_extra("huggingface_hub.utils", "sentencepiece").disable_progress_bars()
    try:
        cached: str = hub.hf_hub_download(
            f"{parts[0]}/{repository}", "/".join(parts[2:]), revision=unquote(revision) or None
        )
    # The hub's errors share no base class, as some come straight from its HTTP library.
    except Exception as error:
        problem = " ".join(str(error).split())
        raise PreprocError(f"cannot get hf://{'/'.join(parts)}: {problem}") from None
    return cached
