"""What an export gets in order to treat text as `translate` does: the code, and the profile."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from preproc import portable
from preproc.dataset.mixture import Direction
from preproc.files.stored.versioned import to_json
from preproc.filling.choice import SIGNATURES
from preproc.nmt.data.codec import Codec
from preproc.nmt.export.interface import POSITIONS, ExportedModel
from preproc.nmt.export.pieces import only_pieces
from preproc.nmt.inference.profiles import profile_of
from preproc.nmt.search.requests import DEFAULT_BEAM
from preproc.nmt.store.model_folder import ModelFolder
from preproc.portable.standalone.description import FILE_NAME, ExportDescription
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.sentencepiece.spelling import as_byte_pieces

# The copy's folder, whose name must hide neither preproc nor a module of the user's.
PACKAGE = "preproc_portable"
# What pip must install for the copy, with the floors of pyproject.toml.
REQUIREMENTS = "regex>=2023.10.3", "sentencex>=1.0.32"
# The source's SentencePiece model without the symbols of source.spm, which match inside words too.
# The script needs no symbols, as it finds the protected matches itself.
PLAIN_PIECES = "source.plain.spm"
# The start of an XML file, such as XLIFF.
XML_SIGNATURE = r"(?i)<(?:\?xml\s|!doctype\s|xliff\s)"


def portable_files(exported: ExportedModel) -> dict[str, bytes]:
    """The package's source files and the data that they read, by their names in the export."""
    root = Path(portable.__file__).parent
    code = {f"{PACKAGE}/{path.relative_to(root)}": path.read_bytes() for path in root.rglob("*.py")}
    data = {FILE_NAME: to_json(_description(exported))}
    plain = only_pieces(exported.folder.source)
    if plain and plain != exported.pieces.get("source.spm", plain):
        data[PLAIN_PIECES] = plain
    return code | data


def _squeezed(side: Codec) -> str:
    """The white space of which the side's steps turn any run into one space."""
    spaces = [*filter(str.isspace, map(chr, range(0x3001)))]
    plain, *segmented = side.segment(["a b", *(f"a{space}{space}b" for space in spaces)])
    return "".join(space for space, line in zip(spaces, segmented, strict=True) if line == plain)


def _description(exported: ExportedModel) -> ExportDescription:
    folder, dictionary = exported.folder, exported.folder.source.dictionary
    directions, profile = [*folder.description.directions], asdict(profile_of(folder))

    def differences(other: ModelFolder) -> dict[str, Any]:
        fields = vars(profile_of(other))
        return {key: value for key, value in fields.items() if value != profile[key]}

    def towards(source: str, target: str) -> dict[str, Any]:
        return differences(folder.towards(Direction(source, target), None))

    sources, targets = map(dict.fromkeys, zip(*directions, strict=True))
    is_shielded = exported.pieces and folder.source.preprocessing.description.protected
    return ExportDescription(
        profile=profile,
        sources={source: towards(source, folder.target.name) for source in sources},
        targets={target: towards(folder.source.name, target) for target in targets},
        # The rules for words would misread subwords, and could cut one in two.
        for_subwords=differences(folder.without_steps()) | {"is_for_words": False},
        directions=[[str(source), target] for source, target in directions],
        target_tags=folder.description.target_tags,
        corpus_tags=folder.description.corpus_tags,
        takes_raw_text=bool(exported.pieces),
        shield=PLACEHOLDER if is_shielded else "",
        shield_pieces=" ".join(as_byte_pieces(PLACEHOLDER)),
        squeezed=_squeezed(folder.source) if exported.pieces else "",
        separator=None if len(dictionary.split("a\tb")) > 1 else " ",
        reserved=[token for token in dictionary.tokens if token not in dictionary.ids],
        unknown=dictionary.tokens[dictionary.special_ids.unk],
        positions=POSITIONS,
        default_beam=DEFAULT_BEAM,
        signatures={"XML": XML_SIGNATURE}
        | {kind.upper(): signature.decode() for kind, signature in SIGNATURES.items()},
    )
