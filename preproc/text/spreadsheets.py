"""Writing corpus text so that a spreadsheet runs none of it, and loses no row to an open quote.

A spreadsheet splits at tabs, commas or semicolons, as its locale or its user says, whatever the
file's separator is. So a cell may start after any of the three.
"""

import re

# A cell that starts with one of these is a formula.
SIGN = "(?:[-=+@]|＝|＋|－|＠)"

# In a listing, which has no quoting, a backslash goes before a sign or a quote.
RISKY_START = f'(?= *(?:"|{SIGN}))'
RISKY_FIELD = f"\t{RISKY_START}".encode()
RISKY_PART = f"[,;] *+{RISKY_START}".encode()
RISKY_LINE = f"\n{RISKY_START}".encode()
# Some readers end a row or the file at a control code, and a terminal obeys it.
CONTROL_CODE = rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]"
ASCII_CONTROLS = bytes([*range(9), *range(11, 32), 127])

# In CSV, an apostrophe makes a cell text. Apostrophes in the text are matched too, so that a
# reader can always take one off.
FORMULA = f"(?='*[ \t\r]*{SIGN})"
# Quotes only hide commas. After another separator, the cell's closing quote would open a new one.
INNER_CELL = f"""(?='*[ "]*(?:{SIGN}|$))"""


def escape_listing(rows: bytes) -> bytes:
    """Put a backslash before each risky cell of these TSV rows, and spell out control codes."""
    if _has_control_code(rows):
        rows = re.sub(CONTROL_CODE, lambda code: ascii(code[0].decode())[1:-1].encode(), rows)
    rows = b"\n" + rows
    for risky in RISKY_LINE, RISKY_FIELD, RISKY_PART:
        rows = re.sub(risky, rb"\g<0>\\", rows)
    return rows[1:]


def _has_control_code(rows: bytes) -> bool:
    """Whether `CONTROL_CODE` matches. This is several times as fast as searching for it."""
    has_ascii_code = len(rows.translate(None, ASCII_CONTROLS)) < len(rows)
    return has_ascii_code or any(re.search(code, rows) for code in CONTROL_CODE.split(b"|")[1:])


def guard_cells(lines: str, *, inner: bool = True) -> str:
    """Put apostrophes before formulas. Each of the lines is one CSV cell's text.

    `inner` also guards what follows a semicolon or a tab. A cell that still ends in a semicolon
    must be written without quotes.
    """
    lines = re.sub(f"(?m)^{FORMULA}", "'", lines)
    if not inner:
        return lines
    lines = re.sub(f"(?m)[;\t\r]{INNER_CELL}", r"\g<0>'", lines)
    # Greek questions end in a semicolon, which needs no guard in a cell that needs no quotes.
    return re.sub("""(?m)^([^,"\r\n]*;)'$""", r"\1", lines) if ";'" in lines else lines


def unguard_cell(cell: str, *, inner: bool = True) -> str:
    """Undo `guard_cells` for one cell."""
    if inner:
        cell = re.sub(f"([;\t\r])'{INNER_CELL}", r"\1", cell)
    return re.sub(f"^'{FORMULA}", "", cell)
