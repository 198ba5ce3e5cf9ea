"""Reading TOML within limits, beyond which tomllib would crash or eat the memory."""

import re
import tomllib
from typing import Any

from preproc.errors import PreprocError
from preproc.limits import MAX_NESTING, TOO_DEEP, TOO_LARGE, check_extent

# tomllib's time and memory grow with the square of a dotted key's parts.
KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
DEEP_KEY = rf"(?m)(?:^[ \t]*+\[{{0,2}}|[{{,])(?:{KEY_PART}\.){{{20 * MAX_NESTING}}}"


def parse_toml(text: str) -> dict[str, Any]:
    """Parse the text. Bad syntax raises `TOMLDecodeError`, and an exceeded limit `PreprocError`."""
    if re.search(DEEP_KEY, text):
        raise PreprocError(TOO_DEEP)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise PreprocError(TOO_DEEP) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        # Python refuses a number of thousands of digits. Shortened, it gets an error with its key.
        if (shorter := re.sub(r"\d(?:_?\d){100,}", "1" * 100, text)) != text:
            parse_toml(shorter)
        raise PreprocError(TOO_LARGE) from None
    check_extent(table)
    return table
