// Attention in 16 bits. Each warp takes 16 queries of one head through all the keys, which the group
// fetches KEYS at a time. The softmax is kept running, and the scores never leave the registers.
// DEPTH is p.depth rounded up to 32.
#include "scores.cl"
#include "warps.cl"

#if DEPTH <= 64  // The registers of two groups then fit on a processor.
#undef BOUNDS
#define BOUNDS GROUP_SIZE, 2
#endif

#define KEYS 64
#define PIECES (DEPTH / 8)  // Of 16 bytes, in a row.
#define FETCHES (KEYS * PIECES / GROUP_SIZE)
#define FETCHED_ROW(f) ((f * GROUP_SIZE + LOCAL_ID) / PIECES)
#define FETCHED_PIECE(f) ((f * GROUP_SIZE + LOCAL_ID) % PIECES)

#define FETCH(first_key)                                                                            \
  EACH(f, FETCHES) {                                                                                \
    const Index row = (first_key) + FETCHED_ROW(f), column = 8 * FETCHED_PIECE(f);                  \
    const bool is_inside = row < key_count && column < p.depth;                                     \
    next_keys[f] = is_inside ? AT(Bits, key, PLACE(key, key_head, row, column) / 8) : zeros;        \
    next_values[f] = is_inside ? AT(Bits, value, PLACE(value, key_head, row, column) / 8) : zeros;  \
  }

// Four neighbouring lanes share a row.
#define MERGE_ROW(value, MERGE) \
  EACH(bit, 2) value = MERGE(value, value_of_other_lane(value, 1 << bit))

FUNCTION u32 pair_of(int dtype, float first, float second) {
  return narrow(dtype, first) | narrow(dtype, second) << 16;
}

KERNEL {
  SHARED Bits keys[KEYS][PIECES + 1];  // The odd pitch spreads a block's rows over the banks.
  SHARED Bits values[KEYS][PIECES + 1];
  const int lane = LOCAL_ID % 32;
  const Index query_tiles = (p.queries + QUERIES - 1) / QUERIES;
  // Causal tiles further down have more to do, so they start first.
  const Index first_query = (query_tiles - 1 - GROUP_ID % query_tiles) * QUERIES;
  const Index head = GROUP_ID / query_tiles % p.heads;
  const Index sample = GROUP_ID / query_tiles / p.heads;
  const Index key_head = head / p.sharing;
  const Index key_count = CAUSAL ? MIN(p.keys, first_query + QUERIES) : p.keys;
  const Index upper_row = first_query + LOCAL_ID / 32 * 16 + lane / 4;  // The other is 8 below.
  const int left_column = lane % 4 * 2;

  const Bits zeros = {0, 0};
  Bits next_keys[FETCHES], next_values[FETCHES];
  FETCH(0)
  u32 queries[DEPTH / 16][4];
  EACH(step, DEPTH / 16) EACH(block, 4) {
    const Index row = upper_row + block % 2 * 8, column = 16 * step + block / 2 * 8 + left_column;
    queries[step][block] =
        row < p.queries && column < p.depth ? AT(u32, query, PLACE(query, head, row, column) / 2) : 0;
  }

  float peaks[2] = {-INFINITY, -INFINITY};
  float totals[2] = {0};
  float results[PIECES][4] = {{0}};
  for (Index first_key = 0; first_key < key_count; first_key += KEYS) {
    BARRIER;
    EACH(f, FETCHES) {
      keys[FETCHED_ROW(f)][FETCHED_PIECE(f)] = next_keys[f];
      values[FETCHED_ROW(f)][FETCHED_PIECE(f)] = next_values[f];
    }
    BARRIER;
    FETCH(first_key + KEYS)

    float scores[KEYS / 8][4] = {{0}};
    EACH(step, DEPTH / 32) EACH(j, KEYS / 8) {
      u32 blocks[4];
      load_blocks(blocks, &keys[8 * j + lane % 8][4 * step + lane / 8], false);
      EACH(k, 2) multiply_blocks(scores[j], queries[2 * step + k], blocks + 2 * k, y_dtype == kBFloat16);
    }

    EACH(i, 2) {
      const Index row = MIN(upper_row + 8 * i, p.queries - 1);
      float peak = peaks[i];
      EACH(j, KEYS / 8) EACH(k, 2) {
        const Index column = first_key + 8 * j + left_column + k;
        const float score = SCORE(scores[j][2 * i + k], row, MIN(column, key_count - 1));
        scores[j][2 * i + k] = column < key_count ? score : -INFINITY;
        peak = fmaxf(peak, scores[j][2 * i + k]);  // A NaN gets past it, and spoils the total.
      }
      MERGE_ROW(peak, fmaxf);
      const float level = peak == -INFINITY ? 0 : peak;
      const float decay = rough_exp(peaks[i] - level);
      peaks[i] = peak;
      totals[i] *= decay;
      EACH(j, PIECES) EACH(k, 2) results[j][2 * i + k] *= decay;
      EACH(j, KEYS / 8) EACH(k, 2) totals[i] += scores[j][2 * i + k] = rough_exp(scores[j][2 * i + k] - level);
    }

    EACH(step, KEYS / 16) {
      u32 weights[4];
      EACH(block, 4) {
        const float* pair = &scores[2 * step + block / 2][block % 2 * 2];
        weights[block] = pair_of(y_dtype, pair[0], pair[1]);
      }
      EACH(j, PIECES / 2) {
        u32 blocks[4];
        load_blocks(blocks, &values[16 * step + lane % 16][2 * j + lane / 16], true);
        EACH(k, 2) multiply_blocks(results[2 * j + k], weights, blocks + 2 * k, y_dtype == kBFloat16);
      }
    }
  }

  EACH(i, 2) {
    MERGE_ROW(totals[i], ADD);
    const float share = SHARE(1.0f, totals[i]);
    EACH(j, PIECES) {
      const Index row = upper_row + 8 * i, column = 8 * j + left_column;
      if (row >= p.queries || column >= p.depth) continue;
      AT(u32, y, PLACE(y, head, row, column) / 2) =
          pair_of(y_dtype, results[j][2 * i] * share, results[j][2 * i + 1] * share);
    }
  }
}
