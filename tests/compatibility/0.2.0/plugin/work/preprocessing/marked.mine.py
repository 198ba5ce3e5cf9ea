from pathlib import Path

import preproc


def unmark(line: str, mark: Path) -> str:
    return line.removeprefix(mark.read_text("utf-8").strip() + " ")


@preproc.step(inverse=unmark)
def marked(line: str, mark: Path) -> str:
    return mark.read_text("utf-8").strip() + " " + line
