"""Finds a line's stops, and asks the rules only about those that are unlike any earlier one.

A stop's *joint* runs from it to the next letter or digit, as in `." T`. Mostly the joint and the
kind of token before it decide where the sentence ends, so that answer is kept.
"""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISALNUM, Py_UNICODE_ISDIGIT, PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint16_t
from libc.stdlib cimport calloc, free

from preproc.native._characters cimport end_of_line, load_block, previous_character
from preproc.native._words cimport (
    Buffer,
    Entry,
    Table,
    Word,
    append,
    append_byte,
    character_size,
    code_point,
    find,
    value_of,
    word_at,
)

# The bits of a character's class. Each kind of bracket has a bit from FIRST_BRACKET on.
cpdef enum:
    KNOWN = 1
    SPACE = 2
    LOWERCASE = 4
    HAS_STAND_INS = 8
    STOPLESS = 16
    STOP = 32
    STAND_IN = 64
    OPENS = 128
    QUOTE = 256
    FIRST_BRACKET = 512

# In characters. A joint's answers are three bytes each, of which the last is 0 if there is none.
cdef enum:
    LONGEST_JOINT = 12
    LONGEST_TOKEN = 24
    LONGEST_OPENING = 4

ctypedef const uint8_t* Place

# From a stop on, in characters: where its sentence ends (0 if it goes on), where the next one
# starts, and where the search for stops resumes.
cdef struct Answer:
    Py_ssize_t end, following, resume

# A place in a line, and the number of characters before it.
cdef struct Cursor:
    Place place
    Py_ssize_t offset


@cython.final
cdef class SentenceFinder:
    """Threads may share one. See `sentence_judge.py` for what the `judge` answers."""

    cdef object judge
    # The answers so far. Joints have a second table, for sentences that start with a small letter.
    cdef uint16_t* classes
    cdef Table joints, lowercase_joints, tokens

    def __cinit__(self, judge):
        self.judge = judge
        self.joints, self.lowercase_joints, self.tokens = Table(), Table(), Table()
        self.classes = <uint16_t*>calloc(1 << 21, sizeof(uint16_t))
        if not self.classes:
            raise MemoryError
        self.classes[10] = KNOWN | STOP

    def __dealloc__(self):
        free(self.classes)

    def split(self, bytes block not None):
        """The block with a line for each sentence. A blank line gives an empty one."""
        cdef Buffer text = Buffer(), output = Buffer()
        load_block(text, block)
        output.grow(text.size)
        cdef Place start = text.data, end = text.data + text.size, last, line_end
        while start < end:
            last = line_end = end_of_line(start, end)
            while start < last and self.class_at(start) & SPACE:
                start = after(start, 1)
            while start < last and self.class_at(previous_character(last, start)) & SPACE:
                last = previous_character(last, start)
            self.split_line(start, last, output)
            append_byte(output, 10)
            start = line_end + 1
        return output.take()

    cdef int split_line(self, Place first, Place last, Buffer output) except -1:
        cdef Place start = first, resume = first, at = first
        cdef Cursor start_cursor = Cursor(first, 0), stop_cursor = Cursor(first, 0)
        cdef Py_ssize_t written = output.size
        cdef int found, seen = 0, enclosing = 0
        cdef Answer answer
        cdef str line = None
        while (at := next_to_examine(self.classes, at, last, &seen)) < last:
            found = self.class_at(at)
            seen |= found
            if found & QUOTE:
                enclosing = enclosing | QUOTE if follows_word(at, first) else enclosing & ~QUOTE
            elif found >= FIRST_BRACKET:
                found &= -FIRST_BRACKET | OPENS
                enclosing = enclosing | found ^ OPENS if found & OPENS else enclosing & ~found
            elif at >= resume and after(at, 1) < last and (
                found & STOP or (found & STAND_IN and self.may_stand_in(at, first, last))
            ):
                if found & STAND_IN or not self.recall(start, at, last, enclosing, &answer):
                    if line is None:
                        line = decoded(first, last)
                    answer.end, answer.following, answer.resume = self.judge.ask(
                        line, offset_of(start, &start_cursor), offset_of(at, &stop_cursor)
                    )
                resume = after(at, answer.resume)
                if answer.end:
                    append(output, start, after(at, answer.end) - start)
                    append_byte(output, 10)
                    start = after(at, answer.following)
            at = after(at, 1)
        append(output, start, last - start)
        if seen & STOPLESS:
            line = decoded(output.data + written, output.data + output.size)
            cut = self.judge.cut_stopless(line).encode("utf-8", "surrogatepass")
            output.size = written
            append(output, <const char*>cut, len(cut))
        return 0

    cdef bint recall(
        self, Place start, Place at, Place last, int enclosing, Answer* answer
    ) except -1:
        """Find the answer for the stop at `at`, unless its surroundings are unusual."""
        cdef Place letter = at
        cdef int found
        for _ in range(LONGEST_JOINT):
            letter = after(letter, 1)
            if letter >= last or Py_UNICODE_ISALNUM(code_point(letter)):
                break
            found = self.class_at(letter)
            if not found & OPENS:  # a stop after the last word in brackets may end a sentence
                enclosing &= ~found
        else:
            return False
        if at <= start:
            return False
        cdef Table joints = self.joints
        if letter < last and self.class_at(letter) & LOWERCASE:
            joints = self.joints_before_small_letter(start, letter)
            if joints is None:
                return False
        cdef Word joint = word_at(at, min(after(letter, 1), last) - at)
        cdef Entry* entry = find(joints, joint)
        cdef Py_ssize_t place = 0
        if not entry or entry.value_size > 3:
            # Another thread may move the entry while the judge is asked about the token.
            place = self.place_of_token(start, at)
            entry = find(joints, joint) or self.learn_joint(joints, joint)
        cdef Place known = value_of(entry) + min(3 * place, entry.value_size - 3)
        answer[0] = Answer(known[0], known[1], known[2])
        return answer.resume and not (answer.end and enclosing)

    cdef Table joints_before_small_letter(self, Place start, Place letter):
        """The table for the sentence's first letter. None if that or the word's case is unclear."""
        while self.class_at(letter) & LOWERCASE:
            letter = after(letter, 1)
        if Py_UNICODE_ISALNUM(code_point(letter)) or letter[0] == c"_":
            return None
        for _ in range(LONGEST_OPENING):
            if start[0] == c"<" or Py_UNICODE_ISDIGIT(code_point(start)):
                break
            if Py_UNICODE_ISALNUM(code_point(start)):
                return self.lowercase_joints if self.class_at(start) & LOWERCASE else self.joints
            start = after(start, 1)
        return None

    cdef Entry* learn_joint(self, Table joints, Word joint) except NULL:
        text = decoded(joint.start, joint.start + joint.size)
        cdef bytes answers = self.judge.ask_joint(text, joints is self.lowercase_joints)
        cdef Buffer value = Buffer()
        append(value, <const char*>answers, len(answers))
        return find(joints, joint) or joints.cache(joint, 0, value)

    cdef Py_ssize_t place_of_token(self, Place start, Place at) except -1:
        """Which of a joint's answers holds after the token. Past the last means the last."""
        # The token may have one space after it, as in `word ?`.
        cdef Place first = previous_character(at, start)
        for _ in range(LONGEST_TOKEN):
            if first == start or (first - 1)[0] == 32:
                break
            first = previous_character(first, start)
        else:
            return 255
        cdef Word token = word_at(first, at - first)
        cdef Entry* entry = find(self.tokens, token)
        if entry:
            return entry.number
        cdef Py_ssize_t place = self.judge.ask_token(decoded(first, at))
        if not find(self.tokens, token):
            self.tokens.cache(token, place, NO_VALUE)
        return place

    cdef bint may_stand_in(self, Place at, Place first, Place last) except -1:
        """Whether the mark at `at` is near a letter of a script whose stops have stand-ins."""
        cdef Place end = min(after(at, 4), last)
        for _ in range(2):
            at = previous_character(at, first) if at > first else at
        while at < end and not self.class_at(at) & HAS_STAND_INS:
            at = after(at, 1)
        return at < end

    cdef inline int class_at(self, Place at) except -1:
        cdef int point = code_point(at)
        if not self.classes[point]:
            self.classes[point] = KNOWN | self.judge.ask_character(chr(point))
        return self.classes[point]


cdef Buffer NO_VALUE = Buffer()


cdef inline Place next_to_examine(
    const uint16_t* classes, Place at, Place last, int* seen
) noexcept:
    """The next character that is unknown or has a class from STOP on. `seen` gets the others'."""
    cdef int found
    while True:
        # LF ends this loop, as its class is from STOP on.
        while at[0] < 0x80 and KNOWN <= classes[at[0]] < STOP:
            at += 1
        if at >= last:
            return last
        found = classes[code_point(at)]
        if not KNOWN <= found < STOP:
            return at
        seen[0] |= found
        at += character_size(at[0])


cdef inline Place after(Place at, Py_ssize_t characters) noexcept:
    for _ in range(characters):
        at += character_size(at[0])
    return at


cdef inline bint follows_word(Place at, Place first) noexcept:
    if at - first < 2 or (at - 1)[0] != 32:
        return False
    return Py_UNICODE_ISALNUM(code_point(previous_character(at - 1, first)))


cdef inline Py_ssize_t offset_of(Place place, Cursor* cursor) noexcept:
    """The characters before the place, which must not lie before the cursor."""
    cdef Py_ssize_t at, count = 0
    for at in range(place - cursor.place):
        count += cursor.place[at] & 0xC0 != 0x80
    cursor[0] = Cursor(place, cursor.offset + count)
    return cursor.offset


cdef inline str decoded(Place first, Place last):
    return PyUnicode_DecodeUTF8(<const char*>first, last - first, "surrogatepass")
