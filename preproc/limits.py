"""The limits that many numbers share. docs/limits.md states them all."""

# TOML's largest integer, and that of the kernels.
MAX_COUNT = 2**63 - 1
# Of tables and lists in a recipe or a stored file.
MAX_NESTING = 50


def nests_too_deeply(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        tables = [each.values() for each in level if isinstance(each, dict)]
        lists = [each for each in level if isinstance(each, list | tuple)]
        level = [entry for entries in (*tables, *lists) for entry in entries]
    return bool(level)
