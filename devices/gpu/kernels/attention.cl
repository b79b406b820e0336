// A group takes QUERIES queries of one head through all the keys, KEYS at a time, and gives KEYS
// columns of their results. The softmax is kept running, so the scores never leave shared memory.
// Of its 16 by 16 threads, each has 2 queries, and 4 keys or columns.
#include "scores.cl"

#define DEPTH 16

#define QUERY_OF(i) (LOCAL_ID / 16 + 16 * (i))
#define KEY_OF(j) (LOCAL_ID % 16 + 16 * (j))

KERNEL {
  SHARED T queries[DEPTH][QUERIES + 1];  // Also each thread's highest scores.
  SHARED T keys[DEPTH][KEYS + 1];        // Also the values.
  SHARED T weights[QUERIES][KEYS + 1];
  const Index query_tiles = (p.queries + QUERIES - 1) / QUERIES;
  const Index column_tiles = (p.width + KEYS - 1) / KEYS;
  const Index first_query = GROUP_ID % query_tiles * QUERIES;
  const Index first_column = GROUP_ID / query_tiles % column_tiles * KEYS;
  const Index head = GROUP_ID / query_tiles / column_tiles % p.heads;
  const Index sample = GROUP_ID / query_tiles / column_tiles / p.heads;
  const Index key_count = CAUSAL ? MIN(p.keys, first_query + QUERIES) : p.keys;

  T peaks[2] = {-INFINITY, -INFINITY};
  T totals[2] = {0};
  T results[2][4] = {{0}};
  for (Index first_key = 0; first_key < key_count; first_key += KEYS) {
    T scores[2][4] = {{0}};
    for (Index first = 0; first < p.depth; first += DEPTH) {
      const Index d = first + LOCAL_ID % 16;
      EACH(i, 2) {
        const Index row = first_query + QUERY_OF(i);
        queries[LOCAL_ID % 16][QUERY_OF(i)] =
            row < p.queries && d < p.depth ? GET(query, PLACE(query, head, row, d)) : 0;
      }
      EACH(i, 4) {
        const Index row = first_key + QUERY_OF(i);
        keys[LOCAL_ID % 16][QUERY_OF(i)] =
            row < key_count && d < p.depth ? GET(key, PLACE(key, head / p.sharing, row, d)) : 0;
      }
      BARRIER;
      for (int term = 0; term < DEPTH; ++term) {
        EACH(i, 2) EACH(j, 4) {
          scores[i][j] = MULTIPLY_ADD(queries[term][QUERY_OF(i)], keys[term][KEY_OF(j)], scores[i][j]);
        }
      }
      BARRIER;
    }

    EACH(i, 2) {
      const Index row = first_query + QUERY_OF(i);
      T peak = peaks[i];
      EACH(j, 4) {
        const Index column = first_key + KEY_OF(j);
        const T score = row < p.queries && column < key_count ? SCORE(scores[i][j], row, column) : -INFINITY;
        scores[i][j] = score;
        peak = maximum(peak, score);
      }
      queries[LOCAL_ID % 16][QUERY_OF(i)] = peak;
    }
    BARRIER;
    EACH(i, 2) {
      T peak = -INFINITY;
      for (int k = 0; k < 16; ++k) peak = maximum(peak, queries[k][QUERY_OF(i)]);
      const T level = peak == -INFINITY ? 0 : peak;
      const T decay = exp(peaks[i] - level);
      peaks[i] = peak;
      totals[i] *= decay;
      EACH(j, 4) {
        results[i][j] *= decay;
        weights[QUERY_OF(i)][KEY_OF(j)] = exp(scores[i][j] - level);
      }
    }

    for (int first = 0; first < KEYS && first_key + first < key_count; first += DEPTH) {
      EACH(j, 4) {
        const Index row = first_key + first + LOCAL_ID / 16;
        const Index column = first_column + KEY_OF(j);
        keys[LOCAL_ID / 16][KEY_OF(j)] = row < key_count && column < p.width
            ? GET(value, PLACE(value, head / p.sharing, row, column)) : 0;
      }
      BARRIER;
      for (int term = 0; term < DEPTH; ++term) {
        EACH(i, 2) {
          const T weight = weights[QUERY_OF(i)][first + term];
          totals[i] += weight;
          EACH(j, 4) results[i][j] = MULTIPLY_ADD(weight, keys[term][KEY_OF(j)], results[i][j]);
        }
      }
      BARRIER;
    }
  }

  EACH(i, 2) EACH(j, 4) {
    const Index row = first_query + QUERY_OF(i);
    const Index column = first_column + KEY_OF(j);
    if (row >= p.queries || column >= p.width) continue;
    PUT(y, PLACE(y, head, row, column), SHARE(results[i][j], totals[i]));
  }
}
