// A convolution whose groups have too few channels for tiles, such as a depthwise one. A thread gives
// ROWS results, one below another, which share their weights and most of their inputs.
#include "epilogue.cl"
#include "taps.cl"

#define ROW_STEP (TRANSPOSED ? 1 : STRIDE1)
#if HAS_FEW_TAPS
#define EACH_TAP(d) UNROLL_LONG_BODY for (Index t##d = 0; t##d < TAPS##d; ++t##d)
#else
#define EACH_TAP(d) for (Index t##d = 0; t##d < TAPS##d; ++t##d)
#endif

KERNEL {
  FIND_AMONG(thread_sizes);
  const Index group = QUOTIENT(channel, outputs);
  const Index x_first = sample * p.x_sample + group * p.inputs * p.x_channel;
  const Index weight_first = group * p.weight_group + (channel - group * p.outputs) * p.weight_out;
  const Index origin0 = ORIGIN(0, o0), origin1 = ORIGIN(1, o1 * ROWS), origin2 = ORIGIN(2, o2);
  T sums[ROWS] = {0};
  for (Index c = 0; c < (HAS_ONE_INPUT ? 1 : p.inputs); ++c) {
    EACH_TAP(0) EACH_TAP(1) EACH_TAP(2) {
      const T factor = GET(weight, weight_first + c * p.weight_in + PLACE_IN_WEIGHT(t0, t1, t2));
      const Index i0 = INPUT_AT(0, origin0 + t0 * DILATION0);
      const Index i2 = INPUT_AT(2, origin2 + t2 * DILATION2);
      EACH(r, ROWS) {
        const Index i1 = INPUT_AT(1, origin1 + (r * ROW_STEP + t1 * DILATION1));
        // It is read even for padding, since the compiler merges only loads that always happen.
        const T value = GET(x, x_first + c * p.x_channel + PLACE_IN_X(MAX(i0, 0), MAX(i1, 0), MAX(i2, 0)));
        sums[r] = MULTIPLY_ADD((i0 | i1 | i2) >= 0 ? value : 0, factor, sums[r]);
      }
    }
  }
  const T shift = has_bias ? GET(bias, channel * p.bias_step) : 0;
  UNROLL_LONG_BODY for (int r = 0; r < ROWS; ++r) {
    const Index row = o1 * ROWS + r;
    if (row >= p.y_sizes[1]) break;
    FINISH(PLACE_IN_Y(sample, channel, (o0 * p.y_sizes[1] + row) * p.y_sizes[2] + o2), ADD(sums[r], shift))
  }
}
