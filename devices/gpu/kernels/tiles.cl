// A group multiplies a square tile, DEPTH terms at a time through shared memory. Each of its 16 by
// 16 threads keeps REACH by REACH sums, in runs of four so that it can read them as vectors.
//
// A long sum with few tiles is cut into slices of p.slice terms, whose results the host adds up.
#define TILE (16 * REACH)
#define DEPTH 16

#define DECLARE_TILES                                                     \
  SHARED T left[DEPTH][TILE + 4] __attribute__((aligned(16)));            \
  SHARED T right[DEPTH][TILE + 4] __attribute__((aligned(16)));           \
  T sums[REACH][REACH] = {{0}};                                           \
  const Index row_tiles = (p.m + TILE - 1) / TILE;                        \
  const Index column_tiles = (p.n + TILE - 1) / TILE;                     \
  const Index first_row = GROUP_ID % row_tiles * TILE;                    \
  const Index first_column = GROUP_ID / row_tiles % column_tiles * TILE;  \
  const Index matrix = GROUP_ID / row_tiles / column_tiles % p.matrices;  \
  const Index slice = GROUP_ID / row_tiles / column_tiles / p.matrices;   \
  const Index last_term = MIN((slice + 1) * p.slice, p.k)

// Where in the tile the thread's sums[i][j] belongs.
#define ROW_OF(i) ((i) / 4 * 64 + LOCAL_ID / 16 * 4 + (i) % 4)
#define COLUMN_OF(j) ((j) / 4 * 64 + LOCAL_ID % 16 * 4 + (j) % 4)

#define ACCUMULATE                                                                     \
  for (int term = 0; term < DEPTH; ++term) {                                           \
    T factors[REACH];                                                                  \
    UNROLL for (int j = 0; j < REACH; ++j) factors[j] = right[term][COLUMN_OF(j)];     \
    UNROLL for (int i = 0; i < REACH; ++i) {                                           \
      const T factor = left[term][ROW_OF(i)];                                          \
      UNROLL for (int j = 0; j < REACH; ++j) {                                         \
        sums[i][j] = MULTIPLY_ADD(factor, factors[j], sums[i][j]);                     \
      }                                                                                \
    }                                                                                  \
  }
