from collections.abc import Callable

class Sentences:
    def __call__(self, text: bytes) -> bytes: ...

class Evidence(Sentences):
    def __init__(
        self, rules: dict[str, list[str]], cased: bytes, first_tokens: bool, /
    ) -> None: ...

class Truecaser(Sentences):
    def __init__(
        self, rules: dict[str, list[str]], model: bytes, asr: bool, dotless_i: bool, /
    ) -> None: ...

class Detruecaser(Sentences):
    def __init__(
        self, rules: dict[str, list[str]], headline: bool, capitalize: Callable[[str], str], /
    ) -> None: ...
