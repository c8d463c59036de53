/* The float64 sums that decide every result. */
#include "exact_order.h"

#include "elementary.h"

INLINE ptrdiff_t item_bytes(fc_storage storage) { return storage == FC_UINT8 ? 1 : storage == FC_FLOAT32 ? 4 : 8; }
INLINE double join(fc_pair pair, double a, double b) { return pair == FC_LARGEST ? (a > b ? a : b) : a + b; }

/* -0 is the sum that adds nothing, even to a zero, so the compiler drops the addition. */
INLINE vdouble terms(fc_pair pair, double p, vdouble x, vdouble y) {
    if (pair == FC_POWER) return power(absolute(x - y), p);
    return add_pair(pair, splat(-0.0), x, y);
}

INLINE double part_sum(fc_pair pair, double p, fc_storage storage, const void *row, const double *probe,
                       ptrdiff_t start, ptrdiff_t stop) {
    double sum = 0;
    ptrdiff_t j = start;
    if (stop - start >= INTERLEAVED) {
        union { vdouble vectors[INTERLEAVED / DOUBLES]; double lanes[INTERLEAVED]; } running = {0};
        for (; j + INTERLEAVED <= stop; j += INTERLEAVED)
            UNROLLED for (int v = 0; v < INTERLEAVED / DOUBLES; v++) {
                vdouble x = doubles_at(storage, row, j + v * DOUBLES), y = ((const vdouble *)(probe + j))[v];
                running.vectors[v] = join_sums(pair, running.vectors[v], terms(pair, p, x, y));
            }
        sum = JOIN_INTERLEAVED(join, pair, running.lanes);
    }
    for (; j < stop; j++) sum = join(pair, sum, terms(pair, p, splat(double_at(storage, row, j)), splat(probe[j]))[0]);
    return sum;
}

#define WITH_ANY_PAIR(pair, call)                                 \
    if (pair == FC_POWER) { const fc_pair PAIR = FC_POWER; call; } \
    else WITH_PAIR(pair, call)

static double long_sum(fc_pair pair, double p, fc_storage storage, const void *row, const double *probe,
                       ptrdiff_t start, ptrdiff_t stop) {
    if (stop - start > LONGEST_PART) {
        ptrdiff_t middle = start + first_half(stop - start);
        double first = long_sum(pair, p, storage, row, probe, start, middle);
        return join(pair, first, long_sum(pair, p, storage, row, probe, middle, stop));
    }
    WITH_ANY_PAIR(pair, WITH_STORAGE(storage, return part_sum(PAIR, p, STORAGE, row, probe, start, stop)));
}

INLINE void sums_of(fc_pair pair, double p, fc_storage storage, const void *rows, ptrdiff_t n_rows,
                    const double *probe, ptrdiff_t n, double *out) {
    ptrdiff_t row_bytes = n * item_bytes(storage);
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        const char *row = (const char *)rows + r * row_bytes;
        out[r] = n > LONGEST_PART ? long_sum(pair, p, storage, row, probe, 0, n)
                                  : part_sum(pair, p, storage, row, probe, 0, n);
    }
}

static void sums(fc_pair pair, double p, fc_storage storage, const void *rows, ptrdiff_t n_rows, const double *probe,
                 ptrdiff_t n, double *out) {
    WITH_ANY_PAIR(pair, WITH_STORAGE(storage, sums_of(PAIR, p, STORAGE, rows, n_rows, probe, n, out)));
}

/* Node i of the halving has the children 2 i and 2 i + 1. Its sum against zeros is remembered negated, so that the
 * sign bit says it is there. */
static double patched_node(fc_pair pair, double p, fc_storage storage, const void *row, const fc_patch *patch,
                           ptrdiff_t first, ptrdiff_t count, ptrdiff_t node, ptrdiff_t start, ptrdiff_t stop) {
    if (count == 0) {
        if (!signbit(patch->memo[node]))
            patch->memo[node] = -fabs(long_sum(pair, p, storage, row, patch->probe, start, stop));
        return -patch->memo[node];
    }
    if (stop - start <= LONGEST_PART) return long_sum(pair, p, storage, row, patch->probe, start, stop);
    ptrdiff_t middle = start + first_half(stop - start), n_left = 0;
    for (ptrdiff_t j = first; j < first + count; j++) n_left += patch->features[j] < middle;
    double left = patched_node(pair, p, storage, row, patch, first, n_left, 2 * node, start, middle);
    return join(pair, left,
                patched_node(pair, p, storage, row, patch, first + n_left, count - n_left, 2 * node + 1, middle, stop));
}

static double patched_sum(fc_pair pair, double p, fc_storage storage, const void *row, ptrdiff_t n,
                          const fc_patch *patch) {
    return patched_node(pair, p, storage, row, patch, 0, patch->n_stored, 1, 0, n);
}

/* Adds the terms of the features in [start, stop) as long_sum would; the absent ones are zeros and change nothing. */
static double sparse_order(fc_pair pair, const double *term, const int32_t *features, ptrdiff_t count,
                           ptrdiff_t start, ptrdiff_t stop) {
    if (count <= 2) return count == 0 ? 0 : count == 1 ? term[0] : join(pair, term[0], term[1]);
    ptrdiff_t i = 0;
    if (stop - start > LONGEST_PART) {
        ptrdiff_t middle = start + first_half(stop - start);
        for (ptrdiff_t j = 0; j < count; j++) i += features[j] < middle;
        return join(pair, sparse_order(pair, term, features, i, start, middle),
                    sparse_order(pair, term + i, features + i, count - i, middle, stop));
    }
    double running[INTERLEAVED] = {0};
    for (; i < count && features[i] < stop - (stop - start) % INTERLEAVED; i++)
        running[features[i] % INTERLEAVED] = join(pair, running[features[i] % INTERLEAVED], term[i]);
    double sum = JOIN_INTERLEAVED(join, pair, running);
    for (; i < count; i++) sum = join(pair, sum, term[i]);
    return sum;
}

/* Overwrites x with the terms; x and y have room for whole vectors. */
static double sparse_sum(fc_pair pair, double p, double *x, const double *y, const int32_t *features,
                         ptrdiff_t n_stored, ptrdiff_t n) {
    for (ptrdiff_t j = 0; j < n_stored; j += DOUBLES)
        *(vdouble *)(x + j) = terms(pair, p, *(vdouble *)(x + j), *(const vdouble *)(y + j));
    return sparse_order(pair, x, features, n_stored, 0, n);
}

INLINE double total_of(fc_pair pair, fc_storage storage, const void *values, ptrdiff_t n) {
    static const double zeros[LONGEST_PART];
    double sum = 0;
    for (ptrdiff_t j = 0; j < n; j += LONGEST_PART)
        sum += part_sum(pair, 0, storage, (const char *)values + j * item_bytes(storage), zeros, 0,
                        n - j < LONGEST_PART ? n - j : LONGEST_PART);
    return sum;
}

static double total(fc_storage storage, const void *values, ptrdiff_t n, int squares) {
    if (squares) WITH_STORAGE(storage, return total_of(FC_SQUARED, STORAGE, values, n));
    WITH_STORAGE(storage, return total_of(FC_ABSOLUTE, STORAGE, values, n));
}

INLINE void accumulate_from(fc_storage storage, const void *row, ptrdiff_t n, const double *origin, double weight,
                            double *sums, double *squares) {
    ptrdiff_t j = 0;
    for (; j + DOUBLES <= n; j += DOUBLES) {
        vdouble x = doubles_at(storage, row, j) - *(const vdouble *)(origin + j);
        *(vdouble *)(sums + j) += weight * x;
        if (squares) *(vdouble *)(squares + j) += weight * x * x;
    }
    for (; j < n; j++) {
        double x = double_at(storage, row, j) - origin[j];
        sums[j] += weight * x;
        if (squares) squares[j] += weight * x * x;
    }
}

static void accumulate(fc_storage storage, const void *row, ptrdiff_t n, const double *origin, double weight,
                       double *sums, double *squares) {
    WITH_STORAGE(storage, accumulate_from(STORAGE, row, n, origin, weight, sums, squares));
}

INLINE vdouble shared_part(fc_pair pair, vdouble x, vdouble y) {
    switch (pair) {
    case FC_ABSOLUTE: return absolute(x - y) - (absolute(x) + absolute(y));
    case FC_CHI2: return -4 * (x * y) / maximum(x + y, splat(DBL_MIN));
    case FC_MINIMUM: return minimum(x, y);
    default: return x * y;
    }
}

INLINE void overlap_of(fc_pair pair, fc_storage storage, const void *values, const int32_t *features,
                       ptrdiff_t n_stored, double scale, fc_postings postings, double *out) {
    enum { AHEAD = 16 };
    for (ptrdiff_t i = 0; i < n_stored; i++) {
        if (i + 2 * AHEAD < n_stored) __builtin_prefetch(postings.starts + features[i + 2 * AHEAD]);
        if (i + AHEAD < n_stored) {
            __builtin_prefetch(postings.values + postings.starts[features[i + AHEAD]]);
            __builtin_prefetch(postings.values + postings.starts[features[i + AHEAD] + 1] - 1);
        }
        vdouble x = splat(double_at(storage, values, i) * scale);
        int64_t start = postings.starts[features[i]], stop = postings.starts[features[i] + 1];
        if (stop - start == postings.width)
            for (ptrdiff_t lane = 0; lane < postings.width; lane += DOUBLES)
                *(vdouble *)(out + lane) += shared_part(pair, x, *(const vdouble *)(postings.values + start + lane));
        else
            for (int64_t j = start; j < stop; j++)
                out[postings.lanes[j]] += shared_part(pair, x, splat(postings.values[j]))[0];
    }
}

static void overlap(fc_pair pair, fc_storage storage, const void *values, const int32_t *features, ptrdiff_t n_stored,
                    double scale, const fc_postings *postings, double *out) {
    WITH_PAIR(pair, overlap_of(PAIR, storage, values, features, n_stored, scale, *postings, out));
}

const fc_exact_kernels TABLE(fc_exact_) = {sums, patched_sum, sparse_sum, total, accumulate, overlap};
