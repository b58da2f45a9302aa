// Vector types of DROSIM_VECTOR_BYTES bytes, and the few operations that need an intrinsic.
// For vector_loops.cpp only, which is compiled once per instruction set.
#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "../common/philox.hpp"
#include "vector_loops.hpp"

#define DROSIM_UNROLL _Pragma("GCC unroll 4")
#define DROSIM_UNROLL_ALL _Pragma("GCC unroll 16")

namespace drosim {
namespace {

constexpr int lanes = DROSIM_VECTOR_BYTES / 4;

typedef float Floats __attribute__((vector_size(DROSIM_VECTOR_BYTES)));
typedef int32_t Ints __attribute__((vector_size(DROSIM_VECTOR_BYTES)));
typedef uint32_t Words __attribute__((vector_size(DROSIM_VECTOR_BYTES)));
typedef uint64_t WordPairs __attribute__((vector_size(DROSIM_VECTOR_BYTES)));
typedef int16_t Shorts __attribute__((vector_size(DROSIM_VECTOR_BYTES / 2)));

#if DROSIM_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define DROSIM_X86_BITS 512
#elif DROSIM_VECTOR_BYTES == 32 && defined(__AVX2__)
#define DROSIM_X86_BITS 256
#elif DROSIM_VECTOR_BYTES == 16 && defined(__SSE2__)
#define DROSIM_X86_BITS 128
#else
#define DROSIM_X86_BITS 0
#endif

template <class Vector> DROSIM_INLINE Vector load(const void* from) {
    Vector value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}

template <class Vector> DROSIM_INLINE void store(void* to, Vector value) {
    __builtin_memcpy(to, &value, sizeof value);
}

DROSIM_INLINE Ints load_widened(const int16_t* from) {
#if DROSIM_X86_BITS == 512
    return (Ints)_mm512_maskz_cvtepi16_epi32(0xffff, load<__m256i>(from));
#elif DROSIM_X86_BITS == 256
    return (Ints)_mm256_cvtepi16_epi32(load<__m128i>(from));
#elif DROSIM_X86_BITS == 128
    const __m128i shorts = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
    return (Ints)_mm_unpacklo_epi16(shorts, shorts) >> 16;
#else
    return __builtin_convertvector(load<Shorts>(from), Ints);
#endif
}

// Vectors that are stepped side by side, to hide the latency of one step waiting for the last.
constexpr int side_by_side = lanes == 16 ? 2 : 4;
constexpr size_t group_slots = side_by_side * lanes;
static_assert(block_slots % group_slots == 0);

DROSIM_INLINE Floats synapses(const int16_t* sums, float) {
    return __builtin_convertvector(load_widened(sums), Floats);
}

DROSIM_INLINE Floats synapses(const int32_t* sums, float unit) {
    return __builtin_convertvector(load<Ints>(sums), Floats) * unit;
}

template <class Vector, class T> DROSIM_INLINE Vector gather(const T* from, const uint32_t* slots) {
    Vector values;
#pragma GCC unroll 16
    for (int lane = 0; lane < lanes; ++lane) values[lane] = from[slots[lane]];
    return values;
}

// Bit i is set where lane i of a comparison's result is true.
DROSIM_INLINE uint32_t true_lanes(Ints mask) {
#if DROSIM_X86_BITS == 512
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif DROSIM_X86_BITS == 256
    return _mm256_movemask_ps((__m256)mask);
#elif DROSIM_X86_BITS == 128
    return _mm_movemask_ps((__m128)mask);
#else
    uint32_t bits = 0;
    for (int lane = 0; lane < lanes; ++lane) bits |= mask[lane] & (1u << lane);
    return bits;
#endif
}

DROSIM_INLINE Floats larger(Floats x, Floats y) {
#if DROSIM_X86_BITS == 256
    return _mm256_max_ps(x, y);
#elif DROSIM_X86_BITS == 128
    return _mm_max_ps(x, y);
#else
    return x > y ? x : y;
#endif
}

DROSIM_INLINE bool has_bits(Ints words) {
#if DROSIM_X86_BITS == 256
    return !_mm256_testz_si256((__m256i)words, (__m256i)words);
#else
    return true_lanes(words != 0);
#endif
}

// Bit i is set where byte i has this value, for 64 bytes.
DROSIM_INLINE uint64_t bytes_equal(const void* bytes, uint8_t value) {
    const uint8_t* first = static_cast<const uint8_t*>(bytes);
    uint64_t bits = 0;
#if defined(__SSE2__)
    for (int i = 0; i < 64; i += 16) {
        const __m128i equal = _mm_cmpeq_epi8(load<__m128i>(first + i), _mm_set1_epi8(value));
        bits |= uint64_t(_mm_movemask_epi8(equal)) << i;
    }
#else
    for (int i = 0; i < 64; ++i) bits |= uint64_t{first[i] == value} << i;
#endif
    return bits;
}

DROSIM_INLINE Floats size_of(Floats x) { return (Floats)((Ints)x & 0x7fffffff); }

// As `settle`, in fewer operations.
DROSIM_INLINE Floats settled(Floats x) { return (Floats)((Ints)x & ~(size_of(x) < 0x1p-20f)); }

// As `byte_sum`, in fewer operations.
DROSIM_INLINE Ints byte_sums(Words words) {
#if DROSIM_X86_BITS == 512
    return (Ints)_mm512_madd_epi16(_mm512_maddubs_epi16((__m512i)words, _mm512_set1_epi8(1)),
                                   _mm512_set1_epi16(1));
#elif DROSIM_X86_BITS == 256
    return (Ints)_mm256_madd_epi16(_mm256_maddubs_epi16((__m256i)words, _mm256_set1_epi8(1)),
                                   _mm256_set1_epi16(1));
#else
    return (Ints)byte_sum(words);
#endif
}

// Of a group that has only synaptic input. If that is cut, as it is in the many cells that an eye
// drives, and all are at rest, then each step is like the first and changes nothing.
DROSIM_INLINE int steps_that_matter(const Window& window, const Cells& cells, size_t first_slot) {
    if (cells.w[first_slot] != 0) return window.steps;
    Ints stirred = {};
    for (size_t slot = first_slot; slot < first_slot + group_slots; slot += lanes)
        stirred |= (load<Floats>(cells.w + slot) != 0) | load<Ints>(cells.u + slot) |
                   load<Ints>(cells.g + slot);
    return true_lanes(stirred != 0) ? window.steps : 1;
}

// Ends a vector's window, but leaves as they were the slots that must be stepped `again`.
DROSIM_INLINE void keep(const Window& window, const Cells& cells, size_t slot, Floats u, Floats g,
                        Ints again) {
    if (window.settles) u = settled(u), g = settled(g);
    store(cells.u + slot, again ? load<Floats>(cells.u + slot) : u);
    store(cells.g + slot, again ? load<Floats>(cells.g + slot) : g);
}

// Adds the slots whose bits are set, counted from `first_slot`, with their sums.
template <class Sum>
DROSIM_INLINE void list_careful(const Window& window, size_t first_slot, uint32_t bits,
                                const Sum* sums, size_t stride, Careful& careful) {
    for (; bits; bits &= bits - 1, ++careful.count) {
        const int lane = __builtin_ctz(bits);
        careful.slots[careful.count] = first_slot + lane;
        float* values = careful.values + Careful::place(careful.count, 0, window.steps);
#pragma GCC unroll 6
        for (int step = 0; step < window.steps; ++step)
            values[step * block_slots] = sums[step * stride + lane];
    }
}

// The 64-bit products of each pair's low word.
DROSIM_INLINE WordPairs multiply_low_words(WordPairs pairs, uint32_t factor) {
#if DROSIM_X86_BITS == 512
    return (WordPairs)_mm512_maskz_mul_epu32(0xff, (__m512i)pairs, _mm512_set1_epi64(factor));
#elif DROSIM_X86_BITS == 256
    return (WordPairs)_mm256_mul_epu32((__m256i)pairs, _mm256_set1_epi64x(factor));
#elif DROSIM_X86_BITS == 128
    return (WordPairs)_mm_mul_epu32((__m128i)pairs, _mm_set1_epi64x(factor));
#else
    return (pairs & 0xffffffffu) * factor;
#endif
}

// A word for each lane. Even and odd lanes are kept apart, since joining them in each round would
// cost a third more. Each is in the low half of a pair, and nothing reads the high halves.
struct SplitWords {
    WordPairs even, odd;

    SplitWords operator^(const SplitWords& other) const {
        return {even ^ other.even, odd ^ other.odd};
    }
    SplitWords operator^(uint32_t key) const { return {even ^ uint64_t{key}, odd ^ uint64_t{key}}; }
};

struct MultiplyWide {
    WideProduct<SplitWords> operator()(const SplitWords& words, uint32_t factor) const {
        const SplitWords low = {multiply_low_words(words.even, factor),
                                multiply_low_words(words.odd, factor)};
        return {{low.even >> 32, low.odd >> 32}, low};
    }
};

// The four words of the counter (first, second, ID) for each lane's ID.
DROSIM_INLINE void philox_lanes(uint32_t first, uint32_t second, Words id_low, Words id_high,
                                uint64_t seed, Words (&words)[4]) {
    const Words counter[4] = {first + Words{}, second + Words{}, id_low, id_high};
    SplitWords split[4];
    for (int i = 0; i < 4; ++i)
        split[i] = {(WordPairs)counter[i], (WordPairs)counter[i] >> (i < 2 ? 0 : 32)};
    philox(split, static_cast<uint32_t>(seed), seed >> 32, MultiplyWide{});
    for (int i = 0; i < 4; ++i)
        words[i] = (Words)((split[i].even & 0xffffffffu) | split[i].odd << 32);
}

}  // namespace
}  // namespace drosim
