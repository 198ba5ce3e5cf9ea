from collections.abc import Mapping, Sequence

from preproc.text.moses.dialects import SplitRule

class TokenRules:
    def __init__(
        self,
        classes: bytes,
        prefixes: Mapping[str, bool],
        splits: Sequence[SplitRule],
        escapes: Mapping[str, str],
        inner_mark: str,
        split_hyphens: bool,
        perl: bool,
    ) -> None: ...
