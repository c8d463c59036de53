/* The order in which exact float64 sums are added, which is NumPy's.
 *
 * A long row is halved until the parts have at most 128 terms; a part is added in eight interleaved running sums,
 * then those in pairs, then its last few terms one by one. Rounding therefore settles near-ties as a NumPy brute
 * force does, in every method, for dense and sparse rows alike. Files that include this are compiled without
 * contraction, so that no bit depends on the level.
 */
#ifndef FC_EXACT_ORDER_H
#define FC_EXACT_ORDER_H

#define DOUBLE_PRECISION
#include "pairs.h"

enum { INTERLEAVED = 8, LONGEST_PART = 128 };

INLINE ptrdiff_t first_half(ptrdiff_t n) { return n / 2 - n / 2 % INTERLEAVED; }

#define JOIN_INTERLEAVED(join, pair, s)                                 \
    join(pair, join(pair, join(pair, s[0], s[1]), join(pair, s[2], s[3])), \
         join(pair, join(pair, s[4], s[5]), join(pair, s[6], s[7])))

#endif
