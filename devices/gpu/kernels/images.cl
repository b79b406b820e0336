// For kernels from an image x to a dense image y. Both have three spatial dimensions here.

#define POSITIONS (p.y_sizes[0] * p.y_sizes[1] * p.y_sizes[2])

// Declares c0, c1 and c2: the coordinates of a row-major position among `sizes`.
#define SPLIT(c, position, sizes)                       \
  const Index c##2 = (position) % sizes[2];             \
  const Index c##1 = (position) / sizes[2] % sizes[1];  \
  const Index c##0 = (position) / sizes[2] / sizes[1]

// Declares the `sample`, `channel` and coordinates of the element of y that the thread computes.
#define FIND_ELEMENT                                                                           \
  if (THREAD_ID >= p.count) return;                                                            \
  const Index sample = THREAD_ID / (p.channels * POSITIONS);                                   \
  const Index channel = (p.is_channels_last ? THREAD_ID : THREAD_ID / POSITIONS) % p.channels; \
  const Index position = (p.is_channels_last ? THREAD_ID / p.channels : THREAD_ID) % POSITIONS; \
  SPLIT(o, position, p.y_sizes)

#define PLACE_IN_X(i0, i1, i2) ((i0) * p.x_steps[0] + (i1) * p.x_steps[1] + (i2) * p.x_steps[2])

#if !IS_INTEGER
// Keys' cubic, whose slope at distance 1 is `a`.
FUNCTION T cubic_weight(T distance, T a) {
  const T x = fabs(distance);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}
#endif
