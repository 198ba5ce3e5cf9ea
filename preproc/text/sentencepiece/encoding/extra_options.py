"""The `--extra_options` of spm_encode and spm_decode, on lines of pieces or ids."""

from dataclasses import dataclass

from preproc.errors import PreprocError
from preproc.text.lines import each_line
from preproc.text.sentencepiece.model_file import parse_model
from preproc.text.sentencepiece.schema import Piece
from preproc.text.transform import Transform, TransformSpec

NAMES = ("bos", "eos", "reverse", "unk", "unk_piece")


@dataclass(frozen=True)
class ExtraOptionsSpec(TransformSpec):
    name = "extra options"

    model: bytes
    # Whether the lines hold ids, and not pieces.
    ids: bool
    # Some of `NAMES`, which are applied in this order.
    options: tuple[str, ...]

    def load(self) -> Transform:
        model = parse_model(self.model)
        numbers = {entry.piece: number for number, entry in enumerate(model.pieces)}
        unknown = next((entry.piece for entry in model.pieces if entry.type == Piece.UNKNOWN), "")
        marks = {}
        for option in {"bos", "eos"}.intersection(self.options):
            if (piece := getattr(model.trainer_spec, f"{option}_piece")) not in numbers:
                raise PreprocError(
                    f"the model has no {piece}, which the extra option {option} adds"
                )
            marks[option] = str(numbers[piece]) if self.ids else piece

        def convert(line: str) -> str:
            tokens = [*filter(None, line.split(" "))]
            for option in self.options:
                if option == "reverse":
                    tokens.reverse()
                elif option in marks:
                    tokens.insert(0 if option == "bos" else len(tokens), marks[option])
                elif unknown and not self.ids:
                    tokens = [token if token in numbers else unknown for token in tokens]
            return " ".join(tokens)

        return each_line(convert)
