"""The fields of a model file that preproc uses. Others pass through unread.

The library's own classes load only with the newest protobuf, which many training tools forbid.
"""

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from preproc.text.sentencepiece.options import LearningOptions

_Field = descriptor_pb2.FieldDescriptorProto
# Each field's number, grouped by the fields' type. A type that ends in * is a repeated field.
_Numbers = Mapping[str, Mapping[str, int]]

_TRAINER: _Numbers = {
    "ModelType": {"model_type": 3},
    "int32": {
        "vocab_size": 4, "max_sentencepiece_length": 20,
        "unk_id": 40, "bos_id": 41, "eos_id": 42, "pad_id": 43,
    },
    "float": {"character_coverage": 10},
    "bool": {
        "split_by_unicode_script": 21, "split_by_whitespace": 22, "split_by_number": 23,
        "treat_whitespace_as_suffix": 24, "split_digits": 25, "allow_whitespace_only_pieces": 26,
        "hard_vocab_limit": 33, "use_all_vocab": 34, "byte_fallback": 35,
    },
    "string": {
        "required_chars": 36, "unk_surface": 44,
        "unk_piece": 45, "bos_piece": 46, "eos_piece": 47, "pad_piece": 48,
    },
    "string*": {"control_symbols": 30, "user_defined_symbols": 31},
}  # fmt: skip
_NORMALIZER: _Numbers = {
    "string": {"name": 1},
    "bytes": {"precompiled_charsmap": 2},
    "bool": {"add_dummy_prefix": 3, "remove_extra_whitespaces": 4, "escape_whitespaces": 5},
}
_PIECE: _Numbers = {"string": {"piece": 1}, "float": {"score": 2}, "Type": {"type": 3}}
_MODEL: _Numbers = {
    "Piece*": {"pieces": 1},
    "TrainerSpec": {"trainer_spec": 2},
    "NormalizerSpec": {"normalizer_spec": 3, "denormalizer_spec": 5},
}
# Values count from 1, and the first is the default.
_ENUMS = {
    "ModelType": ("UNIGRAM", "BPE", "WORD", "CHAR"),
    "Type": ("NORMAL", "UNKNOWN", "CONTROL", "USER_DEFINED", "UNUSED", "BYTE"),
}
_pool = descriptor_pool.DescriptorPool()


def _message(name: str, numbers: _Numbers, defaults: Mapping[str, object]) -> Any:
    """Build the protobuf class of one message. The types that it names must be built already."""
    file = descriptor_pb2.FileDescriptorProto(name=name)
    message = file.message_type.add(name=name)
    for spelled, fields in numbers.items():
        kind = spelled.removesuffix("*")
        label = _Field.LABEL_OPTIONAL if kind == spelled else _Field.LABEL_REPEATED
        if kind in _ENUMS:
            values = [{"name": value, "number": at} for at, value in enumerate(_ENUMS[kind], 1)]
            message.enum_type.add(name=kind, value=values)
            typed = {"type": "TYPE_ENUM", "type_name": f".{name}.{kind}"}
        elif kind.islower():
            typed = {"type": f"TYPE_{kind.upper()}"}
        else:
            file.dependency.append(kind)
            typed = {"type": "TYPE_MESSAGE", "type_name": f".{kind}"}
        for key, number in fields.items():
            field = message.field.add(name=key, number=number, label=label, **typed)
            if key in defaults and kind == spelled and kind not in _ENUMS:
                field.default_value = str(defaults[key]).lower()
    _pool.Add(file)
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))


TrainerSpec = _message("TrainerSpec", _TRAINER, vars(LearningOptions()))
NormalizerSpec = _message("NormalizerSpec", _NORMALIZER, dict.fromkeys(_NORMALIZER["bool"], True))
Piece = _message("Piece", _PIECE, {})
ModelProto = _message("ModelProto", _MODEL, {})
