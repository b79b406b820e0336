// A convolution as one product for each group: output channels by positions, summed over input
// channels and taps. The windows of x are read in place.
#include "taps.cl"
#include "tiles.cl"

// What a term of the sum stands for, which is worked out once for the whole group of threads.
typedef struct { Index weight, channel, shift0, shift1, shift2; } Term;

// Declares c0, c1 and c2: the coordinates of a row-major position, given the last two sizes.
#define SPLIT(c, position, size1, size2)          \
  const Index c##2 = (position) % size2;          \
  const Index c##1 = (position) / size2 % size1;  \
  const Index c##0 = (position) / size2 / size1

#define DESCRIBE_TERMS(first)                                                              \
  if (LOCAL_ID < DEPTH) {                                                                  \
    const Index taps = TAPS0 * TAPS1 * TAPS2;                                              \
    const Index k = MIN((first) + LOCAL_ID, p.k - 1);                                      \
    SPLIT(t, k % taps, TAPS1, TAPS2);                                                      \
    const Term term = {k / taps * p.weight_in + PLACE_IN_WEIGHT(t0, t1, t2),               \
                       (matrix * p.inputs + k / taps) * p.x_channel,                       \
                       t0 * DILATION0, t1 * DILATION1, t2 * DILATION2};                    \
    terms[LOCAL_ID] = term;                                                                \
  }

KERNEL {
  SHARED Term terms[DEPTH];
  DECLARE_TILES;
  // A thread always fetches for the same output position.
  const Index fetched = MIN(first_column + LOCAL_ID % TILE, p.n - 1);
  const Index base = fetched / POSITIONS * p.x_sample;
  SPLIT(o, fetched % POSITIONS, p.y_sizes[1], p.y_sizes[2]);
  const Index origin0 = ORIGIN(0, o0), origin1 = ORIGIN(1, o1), origin2 = ORIGIN(2, o2);

  DESCRIBE_TERMS(slice * p.slice)
  BARRIER;
  for (Index first_term = slice * p.slice; first_term < last_term; first_term += DEPTH) {
    UNROLL for (int j = 0; j < REACH; ++j) {
      const int term = LOCAL_ID % DEPTH;
      const int line = LOCAL_ID / DEPTH + j * (GROUP_SIZE / DEPTH);
      const Index row = first_row + line;
      left[term][line] = row < p.m && first_term + term < last_term
          ? GET(weight, matrix * p.weight_group + row * p.weight_out + terms[term].weight) : 0;
    }
    UNROLL for (int j = 0; j < REACH; ++j) {
      const int term = LOCAL_ID / TILE + j * (GROUP_SIZE / TILE);
      const Index i0 = INPUT_AT(0, origin0 + terms[term].shift0);
      const Index i1 = INPUT_AT(1, origin1 + terms[term].shift1);
      const Index i2 = INPUT_AT(2, origin2 + terms[term].shift2);
      right[term][LOCAL_ID % TILE] = (i0 | i1 | i2) >= 0 && first_term + term < last_term
          ? GET(x, base + terms[term].channel + PLACE_IN_X(i0, i1, i2)) : 0;
    }
    BARRIER;
    DESCRIBE_TERMS(first_term + DEPTH)
    ACCUMULATE
    BARRIER;
  }

  JOIN_SLICES
  EACH_RESULT {
    DECLARE_RESULT;
    const Index channel = matrix * p.m + row;
    if (has_bias) sum = ADD(sum, GET(bias, channel * p.bias_step));
    FINISH(PLACE_IN_Y(column / POSITIONS, channel, column % POSITIONS), sum)
  }
}
