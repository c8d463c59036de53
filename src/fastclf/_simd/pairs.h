/* The pair operations, and the walk over a panel that every tile kernel shares. */
#ifndef FC_PAIRS_H
#define FC_PAIRS_H

#include "vector.h"

/* Takes one more feature into a running sum. */
INLINE vreal add_pair(fc_pair pair, vreal sum, vreal x, vreal y) {
    vreal gap = x - y;
    switch (pair) {
    case FC_DOT: return sum + x * y;
    case FC_SQUARED: return sum + gap * gap;
    case FC_ABSOLUTE: return sum + absolute(gap);
    case FC_LARGEST: return maximum(sum, absolute(gap));
    /* An empty bin divides 0 by the floor. In float32 the square alone could underflow, so it divides first. */
    case FC_CHI2:
        return sum + BY_PRECISION(gap * (gap / maximum(x + y, splat(FLT_MIN))),
                                  gap * gap / maximum(x + y, splat(DBL_MIN)));
    default: return sum + minimum(x, y);
    }
}

INLINE vreal join_sums(fc_pair pair, vreal a, vreal b) {
    if (pair == FC_LARGEST) return maximum(a, b);
    return a + b;
}

/* Runs `call` with the constant PAIR equal to `pair`, which is not FC_POWER. */
#define WITH_PAIR(pair, call)                                            \
    switch (pair) {                                                      \
    case FC_DOT: { const fc_pair PAIR = FC_DOT; call; } break;           \
    case FC_SQUARED: { const fc_pair PAIR = FC_SQUARED; call; } break;   \
    case FC_ABSOLUTE: { const fc_pair PAIR = FC_ABSOLUTE; call; } break; \
    case FC_LARGEST: { const fc_pair PAIR = FC_LARGEST; call; } break;   \
    case FC_CHI2: { const fc_pair PAIR = FC_CHI2; call; } break;         \
    default: { const fc_pair PAIR = FC_MINIMUM; call; } break;           \
    }

/* A tile's accumulators and operands fill the register file: 32 vectors with AVX-512, else 16. */
enum { TILE_STRIPS = VECTOR_BYTES == 64 ? 4 : 2 };

INLINE const char *strip_at(const fc_panel *panel, ptrdiff_t strip) { return panel->data + strip * panel->strip_bytes; }

/* Runs `call` on each tile of `height` rows (`tile_rows`, from `row`) by STRIPS strips (from `strip`).
 * The last row stands in for missing ones, which is why outputs have room for whole tiles. */
#define FOR_EACH_TILE(rows, n_rows, height, panel, call)                            \
    for (ptrdiff_t strip = 0; strip < (panel)->n_strips; strip += TILE_STRIPS)      \
        for (ptrdiff_t row = 0; row < (n_rows); row += (height)) {                  \
            ptrdiff_t left = (panel)->n_strips - strip;                             \
            const char *tile_rows[height];                                          \
            UNROLLED for (int r = 0; r < (height); r++)                             \
                tile_rows[r] = (rows)[row + r < (n_rows) ? row + r : (n_rows) - 1]; \
            if (left >= TILE_STRIPS) { const int STRIPS = TILE_STRIPS; call; }      \
            else if (TILE_STRIPS > 3 && left == 3) { const int STRIPS = TILE_STRIPS - 1; call; } \
            else if (TILE_STRIPS > 2 && left == 2) { const int STRIPS = 2; call; }  \
            else { const int STRIPS = 1; call; }                                    \
        }

#define FOR_EACH_CELL(height, strips) \
    UNROLLED for (int r = 0; r < (height); r++) UNROLLED for (int s = 0; s < (strips); s++)

#endif
