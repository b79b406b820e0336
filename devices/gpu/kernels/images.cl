// For kernels from an image x to a dense image y. Both have three spatial dimensions here.

#define POSITIONS (p.y_sizes[0] * p.y_sizes[1] * p.y_sizes[2])

// Leaves the quotient in `rest`, and gives the remainder.
FUNCTION Index take(Index* rest, Index quotient, Index divisor) {
  const Index left_over = *rest - quotient * divisor;
  *rest = quotient;
  return left_over;
}

#define TAKE(divisor) take(&rest_, QUOTIENT(rest_, divisor), p.divisor)

// Declares the thread's `sample`, `channel` and coordinates among `sizes`, in the order of y.
#define FIND_AMONG(sizes)                                                       \
  if (THREAD_ID >= p.count) return;                                             \
  Index rest_ = THREAD_ID;                                                      \
  const Index inner_channel_ = IS_CHANNELS_LAST ? TAKE(channels) : 0;           \
  const Index o2 = TAKE(sizes[2]), o1 = TAKE(sizes[1]), o0 = TAKE(sizes[0]);    \
  const Index channel = IS_CHANNELS_LAST ? inner_channel_ : TAKE(channels);     \
  const Index sample = rest_

#define FIND_ELEMENT FIND_AMONG(y_sizes)

#define PLACE_IN_Y(sample, channel, position)  \
  ((sample) * POSITIONS * p.channels +         \
   (IS_CHANNELS_LAST ? (position) * p.channels + (channel) : (channel) * POSITIONS + (position)))

#define PLACE_IN_X(i0, i1, i2) ((i0) * p.x_steps[0] + (i1) * p.x_steps[1] + (i2) * p.x_steps[2])

#if !IS_INTEGER
// Keys' cubic, whose slope at distance 1 is `a`.
FUNCTION T cubic_weight(T distance, T a) {
  const T x = fabs(distance);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}
#endif
