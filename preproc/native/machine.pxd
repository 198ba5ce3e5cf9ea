"""What the kernels need from the processor and the system. machine.h describes each name."""

from libc.stdint cimport uint8_t, uint64_t


cdef extern from "machine.h" nogil:
    const uint64_t GOLDEN
    uint64_t load64(const uint8_t* at)
    uint64_t positions_of(const uint8_t* at, uint8_t byte)
    int count_bits(uint64_t bits)
    int lowest_bit(uint64_t bits)
    int highest_bit(uint64_t bits)
    void prefetch(const void* at)
    uint64_t fold(uint64_t a, uint64_t b)
    size_t allocation_size(size_t needed)
    void prefer_large_pages(void* start, size_t size)
