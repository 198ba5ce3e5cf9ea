"""The limits that many numbers share. docs/limits.md states them all."""

from collections.abc import Mapping

from preproc.errors import PreprocError

# TOML's largest integer, and that of the kernels.
MAX_COUNT = 2**63 - 1
# The bits of the largest number. That is a seed, which may come from a hash.
MAX_BITS = 256
MAX_SEED = 2**MAX_BITS - 1
# The greatest depth of tables and lists in a recipe or a stored file.
MAX_NESTING = 50
TOO_DEEP = f"tables and lists nest more than {MAX_NESTING} deep"
TOO_LARGE = f"a number has more than {MAX_BITS} bits"


def check_extent(value: object, keys: tuple[object, ...] = ()) -> None:
    """Refuse what Python could not even print: deep nesting, or a number of thousands of digits.

    `keys` lead to the value, and name it in the message.
    """
    if len(keys) > MAX_NESTING:
        raise PreprocError(f"{keys[0]}: {TOO_DEEP}")
    if isinstance(value, int) and abs(value) > MAX_SEED:
        raise PreprocError(f"{'.'.join(map(str, keys))}: {TOO_LARGE}".removeprefix(": "))
    if isinstance(value, Mapping | list | tuple):
        for key, entry in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            check_extent(key, keys)
            check_extent(entry, (*keys, key))
