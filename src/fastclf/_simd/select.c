/* Finds the few float32 estimates that need a closer look. */
#include "pairs.h"

INLINE ptrdiff_t hits_of(int squared, const float *estimates, ptrdiff_t n_rows, ptrdiff_t n_lanes, ptrdiff_t stride,
                         const float *reach, const float *row_errors, int32_t *hits) {
    ptrdiff_t count = 0;
    for (ptrdiff_t r = 0; r < n_rows; r++)
        for (ptrdiff_t first = 0; first < n_lanes; first += 64) {
            /* One branch for 64 lanes: hits are rare, and each costs a misprediction. */
            uint64_t bits = 0;
            UNROLLED for (int j = 0; j < 64; j += FLOATS) {
                if (first + j >= n_lanes) break;
                vfloat bound = *(const vfloat *)(reach + first + j) + row_errors[r];
                vfloat estimate = *(const vfloat *)(estimates + r * stride + first + j);
                if (squared) bound *= bound;
                bits |= (uint64_t)at_most(estimate, bound) << j;
            }
            for (; bits; bits &= bits - 1) hits[count++] = (int32_t)(r << 16 | (first + __builtin_ctzll(bits)));
        }
    return count;
}

static ptrdiff_t within_reach(const float *estimates, ptrdiff_t n_rows, ptrdiff_t n_lanes, ptrdiff_t stride,
                              const float *reach, const float *row_errors, int squared, int32_t *hits) {
    return squared ? hits_of(1, estimates, n_rows, n_lanes, stride, reach, row_errors, hits)
                   : hits_of(0, estimates, n_rows, n_lanes, stride, reach, row_errors, hits);
}

/* Each place takes the median of the new value, its own and the one before: no branch on where the value lands. */
static void insert_sorted(float *values, ptrdiff_t n, float value) {
    vfloat before = splat(-INFINITY);
    for (vfloat *v = (vfloat *)values; v < (vfloat *)(values + n); v++) {
        vfloat own = *v;
        *v = maximum(shifted_in(before, own), minimum(own, splat(value)));
        before = own;
    }
}

static void rank_lows(float *estimates, ptrdiff_t n_rows, ptrdiff_t n_lanes, ptrdiff_t stride,
                      const float *lane_errors, fc_ranking *out) {
    const vint32 first_lanes = lane_numbers();
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        vfloat best = splat(INFINITY), second = best;
        vint32 where = first_lanes;
        for (int32_t j = 0; j < n_lanes; j += FLOATS) {
            vfloat *cell = (vfloat *)(estimates + r * stride + j);
            vint32 lanes = first_lanes + j;
            vfloat low = square_root(*cell) - *(const vfloat *)(lane_errors + j);
            *cell = low = choose(lanes < (int32_t)n_lanes, low, splat(INFINITY));
            where = (vint32)choose(low < best, (vfloat)lanes, (vfloat)where);
            second = minimum(second, maximum(best, low));
            best = minimum(best, low);
        }
        float lowest = lowest_lane(best);
        int winner = __builtin_ctz(at_most(best, splat(lowest)) | 1u << (FLOATS - 1));
        out[r] = (fc_ranking){lowest, lowest_lane(choose(first_lanes == winner, second, best)), where[winner]};
    }
}

/* A box is a point that moves: in each feature, the query's own value held within the box's ends. */
INLINE uint32_t sums_within(fc_pair pair, int boxed, const float *values, const float *query, ptrdiff_t n, float bound,
                            float *out) {
    const int count = boxed ? FC_FANOUT : FC_LEAF_ROWS;
    vfloat sums[FC_LEAF_ROWS / FLOATS] = {{0}};
    for (ptrdiff_t j = 0; j < n; j++, values += boxed ? 2 * count : count)
        UNROLLED for (int v = 0; v < count / FLOATS; v++) {
            vfloat x = splat(query[j]), point = ((const vfloat *)values)[v];
            if (boxed) point = minimum(maximum(x, point), ((const vfloat *)(values + count))[v]);
            sums[v] = add_pair(pair, sums[v], x, point);
        }
    uint32_t bits = 0;
    UNROLLED for (int v = 0; v < count / FLOATS; v++) {
        ((vfloat *)out)[v] = sums[v];
        bits |= at_most(sums[v], splat(bound)) << v * FLOATS;
    }
    return bits;
}

static uint32_t leaf(fc_pair pair, const float *points, const float *query, ptrdiff_t n, float bound, float *out) {
    WITH_PAIR(pair, return sums_within(PAIR, 0, points, query, n, bound, out));
}

static uint32_t boxes(fc_pair pair, const float *ends, const float *query, ptrdiff_t n, float bound, float *out) {
    WITH_PAIR(pair, return sums_within(PAIR, 1, ends, query, n, bound, out));
}

const fc_select_kernels TABLE(fc_select_) = {within_reach, insert_sorted, rank_lows, leaf, boxes};
