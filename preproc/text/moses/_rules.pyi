from collections.abc import Mapping, Sequence

from preproc.text.moses.dialects import Split

class Rules:
    def __init__(
        self,
        classes: bytes,
        prefixes: Mapping[str, bool],
        splits: Sequence[Split],
        escapes: Mapping[str, str],
        inner_mark: str,
        split_hyphens: bool,
        perl: bool,
    ) -> None: ...
