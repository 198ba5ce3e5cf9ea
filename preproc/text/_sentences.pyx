"""Finds a line's stops, and asks the rules only about those that are unlike any earlier one.

A stop's *joint* runs from it to the next letter or digit, as in `." T`. Outside brackets, a usual
joint and the kind of word before it decide where the sentence ends, so that answer is kept.
"""

cimport cython
from cpython.unicode cimport (
    Py_UNICODE_ISALNUM,
    PyUnicode_DATA,
    PyUnicode_KIND,
    PyUnicode_READ,
    PyUnicode_Substring,
)
from libc.stdint cimport uint16_t
from libc.stdlib cimport calloc, free

# The bits of a character's class. Each kind of bracket has a bit from FIRST_BRACKET on.
cpdef enum:
    KNOWN = 1
    SPACE = 2
    LOWERCASE = 4
    HAS_STAND_INS = 8
    STOP = 16
    STAND_IN = 32
    STOPLESS = 64
    OPENS = 128
    FIRST_BRACKET = 256

cdef enum:
    LONGEST_JOINT = 6
    LONGEST_TOKEN = 30
    MOST_CACHED = 1 << 17

cdef struct Text:
    int kind
    void* data


@cython.final
cdef class SentenceFinder:
    """Threads may share one. See `sentences.py` for what the `judge` answers."""

    cdef object judge
    # The answers so far. Joints have a second table, for sentences that start with a small letter.
    cdef uint16_t* classes
    cdef dict joints, lowercase_joints, tokens

    def __cinit__(self, judge):
        self.judge = judge
        self.joints, self.lowercase_joints, self.tokens = {}, {}, {}
        self.classes = <uint16_t*>calloc(0x110000, sizeof(uint16_t))
        if not self.classes:
            raise MemoryError

    def __dealloc__(self):
        free(self.classes)

    def sentences(self, str line not None):
        """The sentences of a line that has no LF."""
        cdef Text text = Text(PyUnicode_KIND(line), PyUnicode_DATA(line))
        cdef Py_ssize_t start = 0, last = len(line), resume = 0, at, end, following
        while start < last and self.class_at(text, start) & SPACE:
            start += 1
        while start < last and self.class_at(text, last - 1) & SPACE:
            last -= 1
        if start == last:
            return []
        cdef list spans = []
        cdef int found, seen = 0, open_brackets = 0
        at = start - 1
        while (at := next_to_examine(text, self.classes, at + 1, last)) < last:
            found = self.class_at(text, at)
            seen |= found
            if found >= FIRST_BRACKET:
                open_brackets = open_brackets | found if found & OPENS else open_brackets & ~found
            if not found & (STOP | STAND_IN) or at < resume or at + 1 == last:
                continue
            if found & STAND_IN and not self.may_stand_in(text, at, last):
                continue
            is_outside = open_brackets < FIRST_BRACKET
            answer = self.recall(line, text, start, at, last) if is_outside else None
            end, following, resume = answer or self.judge.ask(line, start, at, last)
            resume += at
            if end:
                spans.append((start, at + end))
                start = at + following
        spans.append((start, last))
        if seen & STOPLESS:
            spans = self.judge.cut_at_spaces(line, spans)
        return [PyUnicode_Substring(line, start, end) for start, end in spans]

    cdef tuple recall(self, str line, Text text, Py_ssize_t start, Py_ssize_t at, Py_ssize_t last):
        """The answer for the stop at `at`, or None if its surroundings are unusual."""
        cdef Py_ssize_t letter = at + 1
        while letter < last and letter - at < LONGEST_JOINT:
            if Py_UNICODE_ISALNUM(character(text, letter)):
                break
            letter += 1
        if at <= start:
            return None
        cdef bint is_lowercase = self.class_at(text, start) & LOWERCASE
        cdef dict joints = self.lowercase_joints if is_lowercase else self.joints
        joint = PyUnicode_Substring(line, at, min(letter + 1, last))
        answers = joints.get(joint)
        if answers is None:
            answers = remember(joints, joint, self.judge.ask_joint(joint, is_lowercase))
        if len(<tuple>answers) == 1:
            return answers[0]
        # The token may have one space after it, as in `word ?`.
        cdef Py_ssize_t first = at - 1
        while first > start and character(text, first - 1) != 32:
            first -= 1
            if at - first > LONGEST_TOKEN:
                return None
        token = PyUnicode_Substring(line, first, at)
        place = self.tokens.get(token)
        if place is None:
            place = remember(self.tokens, token, self.judge.ask_token(token))
        return answers[place]

    cdef bint may_stand_in(self, Text text, Py_ssize_t at, Py_ssize_t last) except -1:
        """Whether the mark at `at` is near a letter of a script whose stops have stand-ins."""
        for near in range(max(0, at - 2), min(last, at + 4)):
            if self.class_at(text, near) & HAS_STAND_INS:
                return True
        return False

    cdef inline int class_at(self, Text text, Py_ssize_t at) except -1:
        cdef int point = character(text, at)
        if not self.classes[point]:
            self.classes[point] = KNOWN | self.judge.ask_character(chr(point))
        return self.classes[point]


cdef inline Py_ssize_t next_to_examine(
    Text text, const uint16_t* classes, Py_ssize_t at, Py_ssize_t last
) noexcept:
    """The place of the next character that is unknown, or has a class from STOP on."""
    while at < last and KNOWN <= classes[character(text, at)] < STOP:
        at += 1
    return at


cdef inline int character(Text text, Py_ssize_t at) noexcept:
    return <int>PyUnicode_READ(text.kind, text.data, at)


cdef object remember(dict cache, key, value):
    if len(cache) >= MOST_CACHED:
        cache.clear()
    cache[key] = value
    return value
