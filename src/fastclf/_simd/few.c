/* Exact squared distances from short rows to a few centres. Each vector lane holds a different row, so nothing is
 * ever summed or compared across lanes, which for such rows would take longer than the distances do. */
#include "exact_order.h"

/* The last row stands in for missing ones. */
INLINE void turn_from(fc_storage storage, const fc_few *few, const int64_t *rows, ptrdiff_t count, vdouble *features) {
    ptrdiff_t starts[DOUBLES];
    UNROLLED for (int i = 0; i < DOUBLES; i++) starts[i] = rows[i < count ? i : count - 1] * few->n_features;
    for (ptrdiff_t j = 0; j < few->n_features; j++) {
        vdouble feature = {0};
        UNROLLED for (int i = 0; i < DOUBLES; i++) feature[i] = double_at(storage, few->values, starts[i] + j);
        features[j] = feature;
    }
}

INLINE void turn(const fc_few *few, const int64_t *rows, ptrdiff_t count, vdouble *features) {
    WITH_STORAGE(few->storage, turn_from(STORAGE, few, rows, count, features));
}

INLINE vdouble squared_gaps(const vdouble *features, const double *centre, ptrdiff_t n) {
    vdouble sum = {0};
    ptrdiff_t j = 0;
    if (n >= INTERLEAVED) {
        vdouble running[INTERLEAVED];
        UNROLLED for (int i = 0; i < INTERLEAVED; i++) running[i] = splat(0);
        for (; j + INTERLEAVED <= n; j += INTERLEAVED)
            UNROLLED for (int i = 0; i < INTERLEAVED; i++)
                running[i] = add_pair(FC_SQUARED, running[i], features[j + i], splat(centre[j + i]));
        sum = JOIN_INTERLEAVED(join_sums, FC_SQUARED, running);
    }
    for (; j < n; j++) sum = add_pair(FC_SQUARED, sum, features[j], splat(centre[j]));
    return sum;
}

static void nearest(const fc_few *few, const int64_t *rows, ptrdiff_t n_rows, int64_t *labels, double *distances,
                    double *second_distances) {
    vdouble features[FC_FEW_FEATURES];
    for (ptrdiff_t r = 0; r < n_rows; r += DOUBLES) {
        vdouble best = splat(INFINITY), second = best;
        vint64 label = {0};
        turn(few, rows + r, n_rows - r, features);
        for (int64_t c = 0; c < few->n_centres; c++) {
            vdouble gaps = squared_gaps(features, few->centres + c * few->n_features, few->n_features);
            label = (vint64)choose(gaps < best, (vdouble)(c + (vint64){0}), (vdouble)label);
            second = minimum(second, maximum(best, gaps));
            best = minimum(best, gaps);
        }
        *(vint64 *)(labels + r) = label;
        *(vdouble *)(distances + r) = square_root(best);
        *(vdouble *)(second_distances + r) = square_root(second);
    }
}

static void improvements(const fc_few *few, ptrdiff_t first, ptrdiff_t n_rows, const double *closest,
                         const double *weights, double *gains, uint32_t *improved) {
    vdouble features[FC_FEW_FEATURES], sums[FC_MOST_TRIALS];
    for (ptrdiff_t c = 0; c < few->n_centres; c++) sums[c] = splat(0);
    for (ptrdiff_t r = first, stop = first + n_rows; r < stop; r += DOUBLES) {
        int64_t rows[DOUBLES];
        vdouble own = {0}, weight = {0};
        vint64 bits = {0};
        UNROLLED for (int i = 0; i < DOUBLES; i++) rows[i] = r + i;
        if (r + DOUBLES <= stop) {
            own = *(const vdouble *)(closest + r);
            weight = *(const vdouble *)(weights + r);
        } else { /* missing rows gain nothing */
            memcpy(&own, closest + r, (stop - r) * sizeof(double));
            memcpy(&weight, weights + r, (stop - r) * sizeof(double));
        }
        turn(few, rows, stop - r, features);
        for (ptrdiff_t c = 0; c < few->n_centres; c++) {
            vdouble gain = own - squared_gaps(features, few->centres + c * few->n_features, few->n_features);
            sums[c] += weight * maximum(gain, splat(0));
            bits |= (gain > 0) & (int64_t)1 << c;
        }
        *(half_vint32 *)(improved + r) = __builtin_convertvector(bits, half_vint32);
    }
    for (ptrdiff_t c = 0; c < few->n_centres; c++)
        for (int i = 0; i < DOUBLES; i++) gains[c] += sums[c][i];
}

const fc_few_kernels TABLE(fc_few_) = {nearest, improvements};
