"""Limits on numbers and nesting, wherever they come from. docs/limits.md states them all."""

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


def check_extent(
    value: object, keys: tuple[object, ...] = (), error: type[PreprocError] = PreprocError
) -> None:
    """Refuse what Python could not even print: deep nesting, or a number of thousands of digits.

    `keys` lead to the value, and name it in the message of the `error`.
    """
    if len(keys) > MAX_NESTING:
        raise error(f"{keys[0]}: {TOO_DEEP}")
    if isinstance(value, int) and abs(value) > MAX_SEED:
        raise error(f"{'.'.join(map(str, keys))}: {TOO_LARGE}".removeprefix(": "))
    if isinstance(value, Mapping | list | tuple):
        for key, entry in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            check_extent(key, keys, error)
            check_extent(entry, (*keys, key), error)
