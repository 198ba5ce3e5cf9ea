/* What the kernels need from the processor and the system, each with a portable path. */
#ifndef PREPROC_MACHINE_H
#define PREPROC_MACHINE_H

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__SSE2__) && !defined(PREPROC_PORTABLE)
#include <emmintrin.h>
#define PREPROC_SSE2
#endif

/* 2 ** 64 over the golden ratio, whose multiples spread evenly. */
#define GOLDEN 0x9E3779B97F4A7C15ULL

static inline uint64_t load64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, 8);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

/* Bit i is set where at[i] == byte, for 64 bytes. */
static inline uint64_t positions_of(const uint8_t *at, uint8_t byte) {
    uint64_t found = 0;
#ifdef PREPROC_SSE2
    for (int i = 0; i < 64; i += 16) {
        __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + i)),
                                      _mm_set1_epi8((char)byte));
        found |= (uint64_t)_mm_movemask_epi8(same) << i;
    }
#else
    const uint64_t low = 0x7f7f7f7f7f7f7f7fULL;
    for (int i = 0; i < 64; i += 8) {
        uint64_t differs = load64(at + i) ^ (0x0101010101010101ULL * byte);
        uint64_t same = ~(((differs & low) + low) | differs | low);
        found |= ((same >> 7) * 0x0102040810204080ULL >> 56) << i;
    }
#endif
    return found;
}

/* The compiler's own becomes a slow library call unless it may assume a recent processor. */
static inline int count_bits(uint64_t bits) {
    bits -= (bits >> 1) & 0x5555555555555555ULL;
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56);
}

static inline int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }

static inline int highest_bit(uint64_t bits) { return 63 - __builtin_clzll(bits); }

static inline void prefetch(const void *at) { __builtin_prefetch(at); }

/* Both halves of the 128-bit product, folded: the mixing step of the hashes. */
static inline uint64_t fold(uint64_t a, uint64_t b) {
#ifdef __SIZEOF_INT128__
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    uint64_t mixed = (a ^ (a >> 32)) * (b | 1) + (b >> 29);
    return mixed ^ (mixed >> 32);
#endif
}

/* Buffers double. The fuzzer's get no spare room, where an overrun could go unseen. */
static inline size_t allocation_size(size_t needed) {
#ifdef PREPROC_FUZZING
    return needed;
#else
    size_t size = 256;
    while (size < needed && size << 1) size <<= 1;
    return size < needed ? needed : size;
#endif
}

/* Tables are read at random, so large pages save most of their page faults and TLB misses. */
static inline void prefer_large_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    if (size >= (2u << 20)) {
        uintptr_t first = (uintptr_t)start & ~(uintptr_t)4095;
        madvise((void *)first, (uintptr_t)start + size - first, MADV_HUGEPAGE);
    }
#endif
}

#endif
