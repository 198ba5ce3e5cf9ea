from pathlib import Path
import preproc


@preproc.step
def swap(line: str, rules: Path) -> str:
    return line.replace("girl", Path(__file__).with_name("word").read_text())
