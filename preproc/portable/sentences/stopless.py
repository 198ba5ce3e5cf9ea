"""Sentence ends in Thai and Lao, where a space may end a sentence, a clause or only a name."""

import re

# Few single sentences are longer than this. Shorter text is cut only after a polite particle.
PARAGRAPH = 300
SHORTEST_SENTENCE = 30
PARTICLES = ("ครับ", "ค่ะ", "นะคะ", "ไหมคะ")
# A sentence seldom starts or ends with a conjunction, a preposition or an auxiliary.
LINKING_WORDS = """
และ หรือ แต่ ซึ่ง ที่ ว่า คือ ของ เพื่อ เพราะ เนื่องจาก โดย เช่น กับ ได้แก่ รวมถึง รวมทั้ง จึง ก็ จะ เป็น
ແລະ ຫຼື ແຕ່ ເຊິ່ງ ຊຶ່ງ ທີ່ ວ່າ ຄື ຂອງ ເພື່ອ ເພາະ ເນື່ອງຈາກ ໂດຍ ເຊັ່ນ ກັບ ຈຶ່ງ ກໍ ຈະ ເປັນ
"""
# Words that start no sentence, since they follow a subject or another word.
FOLLOWING_WORDS = "ๆ ฯ ได้ ให้ ด้วย พร้อม ทำให้ กล่าว ยัง แล้ว จน อยู่ ถูก กำลัง ໆ ໄດ້ ໃຫ້ ກ່າວ"
NO_END = tuple(LINKING_WORDS.split())
NO_START = (*NO_END, *FOLLOWING_WORDS.split())
THAI_OR_LAO = re.compile("[ก-ໝ]")
SPACE = re.compile(r' (?<=[ก-ໝ"”] ) *+(?=["“]?[ก-ໝ])')
LAO_PERIOD = re.compile(r"[ກ-ໝ]\W?\.")


def cut_at_spaces(line: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Cut the spans that the line's stops gave at those spaces that are likely to end sentences."""
    if LAO_PERIOD.search(line):  # most Lao has periods, and then a space ends no sentence
        return spans
    sentences = []
    for start, end in spans:
        is_paragraph = end - start > PARAGRAPH
        for space in SPACE.finditer(line, start, end):
            before, after = space.span()
            is_end = line.endswith(PARTICLES, start, before) or (
                is_paragraph
                and min(before - start, 2 * (end - after)) >= SHORTEST_SENTENCE
                and not line.endswith(NO_END, start, before)
            )
            if is_end and not line.startswith(NO_START, after):
                sentences.append((start, before))
                start = after
        sentences.append((start, end))
    return sentences


def possible_starts(text: str) -> list[int]:
    """The offsets after those spaces of Thai or Lao that may end a sentence, though none must."""
    if not THAI_OR_LAO.search(text) or LAO_PERIOD.search(text):
        return []
    return [
        space.end()
        for space in SPACE.finditer(text)
        if not text.endswith(NO_END, 0, space.start())
        and not text.startswith(NO_START, space.end())
    ]
