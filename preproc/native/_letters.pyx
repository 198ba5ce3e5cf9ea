"""The table of letters. It is described in _letters.pxd."""

cimport cython

from preproc.native import classes


@cython.final
cdef class Letters:
    def __cinit__(self):
        self.table = classes.letter_table()
        if len(self.table) != LISTED * sizeof(Letter):
            raise ValueError("damaged table of letters")
        self.rows = <const Letter*><const char*>self.table
