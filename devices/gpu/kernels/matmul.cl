#include "tiles.cl"

// Neighbouring threads read neighbouring elements, whichever way the matrix lies.
#define FILL(tile, name, base, first, size, step, term_step)                              \
  UNROLL for (int j = 0; j < REACH; ++j) {                                                \
    const int element = LOCAL_ID + j * GROUP_SIZE;                                        \
    const int term = (term_step) == 1 ? element % DEPTH : element / TILE;                 \
    const int line = (term_step) == 1 ? element / DEPTH : element % TILE;                 \
    const bool is_inside = first + line < size && first_term + term < last_term;          \
    tile[term][line] =                                                                    \
        is_inside ? GET(name, base + (first + line) * step + (first_term + term) * term_step) : 0; \
  }

KERNEL {
  DECLARE_TILES;
  WALK(base, 3, batch, matrix)
  for (Index first_term = slice * p.slice; first_term < last_term; first_term += DEPTH) {
    FILL(left, a, base[0], first_row, p.m, p.a_row, p.a_term)
    FILL(right, b, base[1], first_column, p.n, p.b_column, p.b_term)
    BARRIER;
    ACCUMULATE
    BARRIER;
  }
  JOIN_SLICES
  EACH_RESULT {
    DECLARE_RESULT;
    if (has_addend) sum = ADD(sum, GET(addend, base[2] + row * p.addend_row + column * p.addend_column));
    FINISH((matrix * p.m + row) * p.n + column, sum)
  }
}
