class Encoder:
    def __init__(
        self,
        ids: dict[str, int],
        end_id: int,
        unknown_id: int,
        id_bytes: int,
        spaces_only: bool = False,
    ) -> None: ...
    def __call__(self, text: bytes) -> tuple[bytes, bytes, int]: ...
