/* Vector types, and the only intrinsics in the library. Each has a portable twin, which the baseline level runs.
 *
 * The build defines LEVEL. A file that wants `real` to be double defines DOUBLE_PRECISION first.
 */
#ifndef FC_VECTOR_H
#define FC_VECTOR_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels.h"

#if defined(LEVEL_avx512)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
typedef __m512i x86_integers;
#elif defined(LEVEL_avx2)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
typedef __m256i x86_integers;
#else
#define VECTOR_BYTES 16
#endif

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define TABLE(prefix) JOIN(prefix, LEVEL)

/* Kernels are templates: called with a constant, an INLINE function loses its switches. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define VECTOR_OF(type, bytes) type __attribute__((vector_size(bytes), aligned(1), may_alias))

enum { FLOATS = VECTOR_BYTES / 4, DOUBLES = VECTOR_BYTES / 8 };
typedef VECTOR_OF(float, VECTOR_BYTES) vfloat;
typedef VECTOR_OF(double, VECTOR_BYTES) vdouble;
typedef VECTOR_OF(uint8_t, VECTOR_BYTES) vbyte;
typedef VECTOR_OF(int16_t, VECTOR_BYTES) vint16;
typedef VECTOR_OF(uint16_t, VECTOR_BYTES) vuint16;
typedef VECTOR_OF(int32_t, VECTOR_BYTES) vint32;
typedef VECTOR_OF(uint32_t, VECTOR_BYTES) vuint32;
typedef VECTOR_OF(int64_t, VECTOR_BYTES) vint64;
typedef VECTOR_OF(float, VECTOR_BYTES / 2) half_vfloat;
typedef VECTOR_OF(int32_t, VECTOR_BYTES / 2) half_vint32;
typedef VECTOR_OF(int16_t, VECTOR_BYTES / 2) half_vint16;

#ifdef DOUBLE_PRECISION
typedef double real;
typedef int64_t real_bits;
typedef vdouble vreal;
typedef vint64 vmask;
#define BY_PRECISION(narrow, wide) wide
#else
typedef float real;
typedef int32_t real_bits;
typedef vfloat vreal;
typedef vint32 vmask;
#define BY_PRECISION(narrow, wide) narrow
#endif
enum { LANES = VECTOR_BYTES / sizeof(real) };
#define X86_REAL(name) BY_PRECISION(X86(name##_ps), X86(name##_pd))

INLINE vint32 lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const vint32 *)numbers;
}

/* Subtracting +0 keeps the sign of a zero, so the compiler drops it. */
INLINE vreal splat(real value) { return value - (vreal){0}; }
INLINE vreal choose(vmask mask, vreal yes, vreal no) { return (vreal)((mask & (vmask)yes) | (~mask & (vmask)no)); }
INLINE vreal absolute(vreal v) { return (vreal)((vmask)v & BY_PRECISION(INT32_MAX, INT64_MAX)); }

/* Both give b where either is NaN. */
INLINE vreal minimum(vreal a, vreal b) {
#ifdef X86
    return X86_REAL(min)(a, b);
#else
    return choose(a < b, a, b);
#endif
}

INLINE vreal maximum(vreal a, vreal b) {
#ifdef X86
    return X86_REAL(max)(a, b);
#else
    return choose(a > b, a, b);
#endif
}

INLINE vreal square_root(vreal v) {
#ifdef X86
    return X86_REAL(sqrt)(v);
#else
    for (int i = 0; i < LANES; i++) v[i] = BY_PRECISION(sqrtf, sqrt)(v[i]);
    return v;
#endif
}

/* Bit i says whether a[i] <= b[i]. */
INLINE uint32_t at_most(vreal a, vreal b) {
#if VECTOR_BYTES == 64
    return BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_LE_OQ);
#elif VECTOR_BYTES == 32
    return (uint32_t)X86_REAL(movemask)((vreal)(a <= b));
#else
    vmask mask = a <= b;
    uint32_t bits = 0;
    for (int i = 0; i < LANES; i++) bits |= (uint32_t)mask[i] & (1u << i);
    return bits;
#endif
}

/* The last lane of `before`, then all but the last of `v`. */
INLINE vfloat shifted_in(vfloat before, vfloat v) {
#if VECTOR_BYTES == 64
    return (vfloat)_mm512_alignr_epi32((__m512i)v, (__m512i)before, 15);
#elif VECTOR_BYTES == 32
    return (vfloat)_mm256_alignr_epi8((__m256i)v, (__m256i)_mm256_permute2f128_ps(before, v, 0x21), 12);
#else
    return (vfloat){before[3], v[0], v[1], v[2]};
#endif
}

/* Exchanges each 32-bit lane i with lane i ^ distance, for a constant power of two. */
INLINE vfloat swapped(vfloat v, int distance) {
#ifdef X86
    if (distance == 1) return X86(permute_ps)(v, 0xb1);
    if (distance == 2) return X86(permute_ps)(v, 0x4e);
#if VECTOR_BYTES == 64
    return distance == 4 ? _mm512_shuffle_f32x4(v, v, 0xb1) : _mm512_shuffle_f32x4(v, v, 0x4e);
#else
    return _mm256_permute2f128_ps(v, v, 1);
#endif
#else
    return (vfloat){v[distance], v[1 ^ distance], v[2 ^ distance], v[3 ^ distance]};
#endif
}

#ifndef DOUBLE_PRECISION
#define FOR_EACH_SWAP UNROLLED for (int step = 0, distance; (distance = 1 << step) < FLOATS; step++)

INLINE float lowest_lane(vfloat v) {
    FOR_EACH_SWAP v = minimum(v, swapped(v, distance));
    return v[0];
}

INLINE float lane_sum(vfloat v) {
    FOR_EACH_SWAP v += swapped(v, distance);
    return v[0];
}

INLINE int32_t integer_lane_sum(vint32 v) {
    FOR_EACH_SWAP v += (vint32)swapped((vfloat)v, distance);
    return v[0];
}
#endif

INLINE double double_at(fc_storage storage, const void *values, ptrdiff_t i) {
    if (storage == FC_UINT8) return ((const uint8_t *)values)[i];
    return storage == FC_FLOAT32 ? ((const float *)values)[i] : ((const double *)values)[i];
}

INLINE vdouble doubles_at(fc_storage storage, const void *values, ptrdiff_t i) {
    if (storage == FC_FLOAT64) return *(const vdouble *)((const double *)values + i);
#ifdef X86
    if (storage == FC_FLOAT32) return X86(cvtps_pd)(*(const half_vfloat *)((const float *)values + i));
    int64_t bytes = 0;
    memcpy(&bytes, (const uint8_t *)values + i, DOUBLES);
#if VECTOR_BYTES == 64
    return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_cvtsi64_si128(bytes)));
#else
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi64_si128(bytes)));
#endif
#else
    return (vdouble){double_at(storage, values, i), double_at(storage, values, i + 1)};
#endif
}

INLINE void store_low_bytes(uint8_t *out, vint32 v) {
#if VECTOR_BYTES == 64
    _mm_storeu_si128((__m128i *)out, _mm512_cvtepi32_epi8((__m512i)v));
#elif VECTOR_BYTES == 32
    __m256i firsts = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((__m128i *)out,
                     _mm_unpacklo_epi32(_mm256_castsi256_si128(firsts), _mm256_extracti128_si256(firsts, 1)));
#else
    for (int i = 0; i < FLOATS; i++) out[i] = (uint8_t)v[i];
#endif
}

/* Dot codes lie within +-CODE_LIMIT, and multiply_bytes takes CODE_STEPS vectors of each side at once.
 * Without a 32-bit byte product, 7-bit codes let four products share a 16-bit sum: 4 * 127 * 63 < 2^15. */
#if VECTOR_BYTES == 64
enum { CODE_LIMIT = 127, CODE_STEPS = 1 };
#else
enum { CODE_LIMIT = 63, CODE_STEPS = 2 };
#endif

/* Adds to each lane the products of its unsigned bytes in u with its signed bytes in s. Sums wrap. */
INLINE vuint32 multiply_bytes(vuint32 sums, const vuint32 *u, const vuint32 *s) {
#if VECTOR_BYTES == 64
    /* With the intrinsic, GCC copies every accumulator in and out of a spare register. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(u[0]), "v"(s[0]));
    return sums;
#elif VECTOR_BYTES == 32
    __m256i pairs = _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)u[0], (__m256i)s[0]),
                                     _mm256_maddubs_epi16((__m256i)u[1], (__m256i)s[1]));
    return sums + (vuint32)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#else
    vint16 pairs = {0};
    for (int i = 0; i < CODE_STEPS; i++)
        pairs += ((vint16)u[i] & 255) * ((vint16)((vuint16)s[i] << 8) >> 8) + ((vint16)u[i] >> 8) * ((vint16)s[i] >> 8);
    return sums + (vuint32)(((vint32)((vuint32)pairs << 16) >> 16) + ((vint32)pairs >> 16));
#endif
}

/* Adds to each lane the products of its two signed 16-bit words in a and in b. Sums wrap. */
INLINE vuint32 multiply_words(vuint32 sums, vuint32 a, vuint32 b) {
#if VECTOR_BYTES == 64
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
#elif VECTOR_BYTES == 32
    return sums + (vuint32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    return sums + (vuint32)(((vint32)(a << 16) >> 16) * ((vint32)(b << 16) >> 16)) +
           (vuint32)(((vint32)a >> 16) * ((vint32)b >> 16));
#endif
}

/* The sum of |a - b| over the eight bytes of each lane. */
INLINE vint64 byte_distances(vint64 a, vint64 b) {
#ifdef X86
    return (vint64)X86(sad_epu8)((x86_integers)a, (x86_integers)b);
#else
    vbyte negative = (vbyte)((vbyte)a < (vbyte)b);
    vuint16 gaps = (vuint16)((((vbyte)a - (vbyte)b) ^ negative) - negative);
    vint64 sums = (vint64)((gaps & 255) + (gaps >> 8));
    sums += sums >> 32;
    return (sums + (sums >> 16)) & 0xffff;
#endif
}

/* Runs `call` with the constant STORAGE equal to `storage`. */
#define WITH_STORAGE(storage, call)                                          \
    switch (storage) {                                                       \
    case FC_UINT8: { const fc_storage STORAGE = FC_UINT8; call; } break;     \
    case FC_FLOAT32: { const fc_storage STORAGE = FC_FLOAT32; call; } break; \
    default: { const fc_storage STORAGE = FC_FLOAT64; call; } break;         \
    }

#endif
