/* Rows rounded to bytes, and the distances between them: a quarter of float32's memory, up to four times its rate. */
#include "elementary.h"
#include "pairs.h"

enum { HEADER_UNITS = sizeof(fc_code_header) / 4, CODE_OFFSET = CODE_LIMIT + 1 };
/* Two steps of operands at once leave registers for fewer rows. */
enum { DOT_HEIGHT = CODE_STEPS == 1 ? 6 : 4, GRID_HEIGHT = VECTOR_BYTES == 64 ? 6 : 4 };

INLINE vfloat nearest_whole(vfloat v) { return v + ROUNDER - ROUNDER; }

INLINE float lane_sum(vfloat v) {
    float sum = 0;
    for (int i = 0; i < FLOATS; i++) sum += v[i];
    return sum;
}

static float encode_dot(const float *row, ptrdiff_t n, int for_lane, void *out) {
    const vfloat *x = (const vfloat *)row;
    ptrdiff_t n_vectors = (n + FC_WIDEST_VECTOR / 4 - 1) / (FC_WIDEST_VECTOR / 4) * (FC_WIDEST_VECTOR / VECTOR_BYTES);
    vfloat peaks = {0}, errors = {0};
    for (ptrdiff_t v = 0; v < n_vectors; v++) peaks = maximum(peaks, absolute(x[v]));
    /* The floor keeps the reciprocal finite. */
    float scale = fmaxf(-lowest_lane(-peaks), 1e-25f) / CODE_LIMIT, inverse = 1 / scale;

    vint32 sums = {0}, squares = {0};
    uint8_t *codes = (uint8_t *)out + sizeof(fc_code_header);
    for (ptrdiff_t v = 0; v < n_vectors; v++) {
        vfloat whole = nearest_whole(x[v] * inverse), error = x[v] - whole * scale;
        vint32 code = __builtin_convertvector(whole, vint32);
        errors += error * error;
        sums += code;
        squares += code * code;
        store_low_bytes(codes + v * FLOATS, code + (for_lane ? 0 : CODE_OFFSET));
    }
    int32_t sum = 0, square = 0;
    for (int i = 0; i < FLOATS; i++) sum += sums[i], square += squares[i];
    *(fc_code_header *)out = (fc_code_header){scale, (float)((double)scale * scale * square), -CODE_OFFSET * sum};
    return sqrtf(lane_sum(errors));
}

INLINE void one_dot_tile(int strips, const char *const *rows, const char *first_strip, ptrdiff_t strip_bytes,
                         ptrdiff_t depth, float *out, ptrdiff_t stride) {
#define LANE_UNIT(s, unit) (((const vuint32 *)(first_strip + (s) * strip_bytes))[unit])
#define LANE_FIELD(s, field) LANE_UNIT(s, offsetof(fc_code_header, field) / 4)
    vuint32 sums[DOT_HEIGHT][TILE_STRIPS];
    FOR_EACH_CELL(DOT_HEIGHT, strips) sums[r][s] = LANE_FIELD(s, bias);
    for (ptrdiff_t j = HEADER_UNITS; j < depth; j += CODE_STEPS) {
        vuint32 lanes[TILE_STRIPS][CODE_STEPS], own[CODE_STEPS];
        UNROLLED for (int s = 0; s < strips; s++)
            UNROLLED for (int i = 0; i < CODE_STEPS; i++) lanes[s][i] = LANE_UNIT(s, j + i);
        UNROLLED for (int r = 0; r < DOT_HEIGHT; r++) {
            UNROLLED for (int i = 0; i < CODE_STEPS; i++) own[i] = ((const uint32_t *)rows[r])[j + i] + (vuint32){0};
            UNROLLED for (int s = 0; s < strips; s++) sums[r][s] = multiply_bytes(sums[r][s], own, lanes[s]);
        }
    }
    UNROLLED for (int r = 0; r < DOT_HEIGHT; r++) {
        const fc_code_header header = *(const fc_code_header *)rows[r];
        UNROLLED for (int s = 0; s < strips; s++) {
            vfloat dot = __builtin_convertvector((vint32)sums[r][s], vfloat) * (vfloat)LANE_FIELD(s, scale);
            vfloat norms = (vfloat)LANE_FIELD(s, squared_norm) + header.squared_norm;
            ((vfloat *)(out + r * stride))[s] = absolute(norms + dot * (-2 * header.scale));
        }
    }
}

static void dot_tile(const void *const *rows, ptrdiff_t n_rows, const fc_panel *panel, float *out, ptrdiff_t stride) {
    FOR_EACH_TILE(rows, n_rows, DOT_HEIGHT, panel,
                  one_dot_tile(STRIPS, tile_rows, strip_at(panel, strip), panel->strip_bytes, panel->depth,
                               out + row * stride + strip * FLOATS, stride));
}

static float encode_grid(const float *row, ptrdiff_t n, float step, void *out) {
    vfloat errors = {0};
    float inverse = 1 / step;
    for (ptrdiff_t j = 0; j < n + FC_CODE_GROUP - 1 - (n + FC_CODE_GROUP - 1) % FC_CODE_GROUP; j += FLOATS) {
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
        FOR_EACH_CELL(GRID_HEIGHT, strips) sums[r][s] += byte_distances(((const int64_t *)rows[r])[j] + (vint64){0}, lanes[s]);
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

const fc_code_kernels TABLE(fc_codes_) = {encode_dot, dot_tile, encode_grid, grid_tile};
