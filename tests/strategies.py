"""Text that finds the edges of the Moses and BPE rules."""

from hypothesis import strategies as st

FRAGMENTS = [
    *"    ''',,,...--`\"&|<>[]:·$%@#/?!()",
    *"aAsz015éÉßж٣²中あ한กั्\u0301\u200c\u200d\ufe0f❤\U0001f3fd\U00020000",
    *"\t\r\x00\x01\x0b\x1c\x1f\x7f\x85\xa0\u2009\u2028\u3000\ufeff",
    *["Mr", "No", "Art", "pp", "bzw", "Nr", "e.g", "U.S", "n't", "' '", ".'", "...", "DOT", "l'"],
]
punctuated_lines = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)
unicode_lines = st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=12)
mixed_lines = st.lists(st.one_of(punctuated_lines, unicode_lines), max_size=3).map("".join)


def random_lines(random, count, fragments=FRAGMENTS, longest=10):
    """Many more lines than Hypothesis can draw in the same time."""
    return ["".join(random.choices(fragments, k=random.randint(0, longest))) for _ in range(count)]
