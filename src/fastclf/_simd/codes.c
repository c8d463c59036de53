/* Rows rounded to 8 or 16 bits, and the distances between them, at up to four or two times float32's rate. */
#include "elementary.h"
#include "pairs.h"

enum { HEADER_UNITS = sizeof(fc_code_header) / 4, CODE_OFFSET = CODE_LIMIT + 1 };
/* Two steps of operands at once leave registers for fewer rows. */
enum { BYTE_HEIGHT = CODE_STEPS == 1 ? 6 : 4, WORD_HEIGHT = 6, GRID_HEIGHT = VECTOR_BYTES == 64 ? 6 : 4 };
/* Rows of 16-bit codes have about this norm, so that no code and no dot product overflows. */
enum { WORD_NORM = 32000 };

INLINE vfloat nearest_whole(vfloat v) { return v + ROUNDER - ROUNDER; }

/* An orthogonal Walsh-Hadamard transform of `count` vectors, a power of two, after fixed pseudo-random sign flips. */
static void hadamard(vfloat *x, ptrdiff_t count, uint32_t seed) {
    vuint32 state = ((vuint32)lane_numbers() + seed) * 0x9e3779b9u;
    float scale = 1 / sqrtf((float)(count * FLOATS));
    for (ptrdiff_t v = 0; v < count; v++, state += FLOATS * 0x9e3779b9u) {
        vuint32 hash = (state ^ state >> 15) * 0x85ebca6bu;
        vfloat y = (vfloat)((vuint32)x[v] ^ (hash & 0x80000000u)) * scale;
        FOR_EACH_SWAP y = y * choose((lane_numbers() & distance) == 0, splat(1), splat(-1)) + swapped(y, distance);
        x[v] = y;
    }
    for (ptrdiff_t half = 1; half < count; half *= 2)
        for (ptrdiff_t first = 0; first < count; first += 2 * half)
            for (ptrdiff_t v = first; v < first + half; v++) {
                vfloat a = x[v], b = x[v + half];
                x[v] = a + b, x[v + half] = a - b;
            }
}

/* Two overlapping transforms cover a length that is no power of two. */
static void mix(float *row, ptrdiff_t n) {
    ptrdiff_t n_vectors = n / FLOATS, count = 1;
    while (2 * count <= n_vectors) count *= 2;
    hadamard((vfloat *)row, count, 1);
    if (count < n_vectors) hadamard((vfloat *)row + n_vectors - count, count, 1 << 20);
}

/* Rounds to multiples of `scale`, as words or as bytes plus `offset`. Returns the norm of the error. */
INLINE float encode(int words, const float *row, ptrdiff_t n, float scale, int offset, void *out) {
    char *codes = (char *)out + sizeof(fc_code_header);
    float inverse = 1 / scale;
    vfloat errors = {0};
    vint32 sums = {0}, squares = {0};
    for (ptrdiff_t j = 0; j < n; j += FLOATS) {
        vfloat x = *(const vfloat *)(row + j), whole = nearest_whole(x * inverse), error = x - whole * scale;
        vint32 code = __builtin_convertvector(whole, vint32);
        errors += error * error;
        sums += code;
        squares += code * code;
        if (words) *(half_vint16 *)(codes + 2 * j) = __builtin_convertvector(code, half_vint16);
        else store_low_bytes((uint8_t *)codes + j, code + offset);
    }
    /* The tile rounds |x|^2 + |y|^2 - 2 x.y by under 5e-7 of the squared norms. Raising those by as much keeps its
     * result from falling short, and the excess, under 1e-6 of them, counts as rounding error. */
    float squared_norm = (float)((1 + 5e-7) * scale * scale * integer_lane_sum(squares));
    *(fc_code_header *)out = (fc_code_header){scale, squared_norm, words ? 0 : -CODE_OFFSET * integer_lane_sum(sums)};
    return sqrtf(lane_sum(errors) + 1e-6f * squared_norm);
}

/* A scale is at least this, so that its reciprocal is finite. */
#define LEAST_SCALE 1e-27f

static float encode_bytes(const float *row, ptrdiff_t n, int for_lane, void *out) {
    vfloat peaks = splat(LEAST_SCALE * CODE_LIMIT);
    for (ptrdiff_t j = 0; j < n; j += FLOATS) peaks = maximum(peaks, absolute(*(const vfloat *)(row + j)));
    return encode(0, row, n, lowest_lane(-peaks) * (-1.0f / CODE_LIMIT), for_lane ? 0 : CODE_OFFSET, out);
}

static float encode_words(const float *row, ptrdiff_t n, float norm, void *out) {
    return encode(1, row, n, norm * (1.0f / WORD_NORM) + LEAST_SCALE, 0, out);
}

INLINE void one_dot_tile(int words, int strips, const char *const *rows, const char *first_strip,
                         ptrdiff_t strip_bytes, ptrdiff_t depth, float *out, ptrdiff_t stride) {
#define LANE_UNIT(s, unit) (((const vuint32 *)(first_strip + (s) * strip_bytes))[unit])
#define LANE_FIELD(s, field) LANE_UNIT(s, offsetof(fc_code_header, field) / 4)
    const int height = words ? WORD_HEIGHT : BYTE_HEIGHT, steps = words ? 1 : CODE_STEPS;
    vuint32 sums[WORD_HEIGHT][TILE_STRIPS];
    FOR_EACH_CELL(height, strips) sums[r][s] = LANE_FIELD(s, bias);
    for (ptrdiff_t j = HEADER_UNITS; j < depth; j += steps) {
        vuint32 lanes[TILE_STRIPS][CODE_STEPS], own[CODE_STEPS];
        UNROLLED for (int s = 0; s < strips; s++)
            UNROLLED for (int i = 0; i < steps; i++) lanes[s][i] = LANE_UNIT(s, j + i);
        UNROLLED for (int r = 0; r < height; r++) {
            UNROLLED for (int i = 0; i < steps; i++) own[i] = ((const uint32_t *)rows[r])[j + i] + (vuint32){0};
            UNROLLED for (int s = 0; s < strips; s++) {
                if (words) sums[r][s] = multiply_words(sums[r][s], own[0], lanes[s][0]);
                else sums[r][s] = multiply_bytes(sums[r][s], own, lanes[s]);
            }
        }
    }
    UNROLLED for (int r = 0; r < height; r++) {
        const fc_code_header header = *(const fc_code_header *)rows[r];
        UNROLLED for (int s = 0; s < strips; s++) {
            vfloat dot = __builtin_convertvector((vint32)sums[r][s], vfloat) * (vfloat)LANE_FIELD(s, scale);
            vfloat norms = (vfloat)LANE_FIELD(s, squared_norm) + header.squared_norm;
            ((vfloat *)(out + r * stride))[s] = absolute(norms + dot * (-2 * header.scale));
        }
    }
}

#define DOT_TILES(words, height)                                                                                  \
    FOR_EACH_TILE(rows, n_rows, height, panel,                                                                    \
                  one_dot_tile(words, STRIPS, tile_rows, strip_at(panel, strip), panel->strip_bytes, panel->depth, \
                               out + row * stride + strip * FLOATS, stride))

static void byte_tile(const void *const *rows, ptrdiff_t n_rows, const fc_panel *panel, float *out, ptrdiff_t stride) {
    DOT_TILES(0, BYTE_HEIGHT);
}

static void word_tile(const void *const *rows, ptrdiff_t n_rows, const fc_panel *panel, float *out, ptrdiff_t stride) {
    DOT_TILES(1, WORD_HEIGHT);
}

static float encode_grid(const float *row, ptrdiff_t n, float step, void *out) {
    vfloat errors = {0};
    float inverse = 1 / step;
    for (ptrdiff_t j = 0; j < n; j += FLOATS) {
        vfloat x = *(const vfloat *)(row + j);
        vfloat whole = nearest_whole(minimum(maximum(x * inverse, splat(0)), splat(255)));
        errors += absolute(x - whole * step);
        store_low_bytes((uint8_t *)out + j, __builtin_convertvector(whole, vint32));
    }
    return lane_sum(errors);
}

INLINE void one_grid_tile(int strips, const char *const *rows, const char *first_strip, ptrdiff_t strip_bytes,
                          ptrdiff_t depth, float step, float *out, ptrdiff_t stride) {
    vint64 sums[GRID_HEIGHT][TILE_STRIPS];
    FOR_EACH_CELL(GRID_HEIGHT, strips) sums[r][s] = (vint64){0};
    for (ptrdiff_t j = 0; j < depth; j++) {
        vint64 lanes[TILE_STRIPS];
        UNROLLED for (int s = 0; s < strips; s++) lanes[s] = ((const vint64 *)(first_strip + s * strip_bytes))[j];
        FOR_EACH_CELL(GRID_HEIGHT, strips)
            sums[r][s] += byte_distances(((const int64_t *)rows[r])[j] + (vint64){0}, lanes[s]);
    }
    FOR_EACH_CELL(GRID_HEIGHT, strips)
        ((half_vfloat *)(out + r * stride))[s] =
            step * __builtin_convertvector(__builtin_convertvector(sums[r][s], half_vint32), half_vfloat);
}

static void grid_tile(const void *const *rows, ptrdiff_t n_rows, const fc_panel *panel, float step, float *out,
                      ptrdiff_t stride) {
    FOR_EACH_TILE(rows, n_rows, GRID_HEIGHT, panel,
                  one_grid_tile(STRIPS, tile_rows, strip_at(panel, strip), panel->strip_bytes, panel->depth, step,
                                out + row * stride + strip * DOUBLES, stride));
}

const fc_code_kernels TABLE(fc_codes_) = {
    mix, encode_bytes, encode_words, byte_tile, word_tile, encode_grid, grid_tile};
