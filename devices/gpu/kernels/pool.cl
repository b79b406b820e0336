#include "images.cl"

// The positions of the input that a window holds along one axis, and its share of the divisor.
typedef struct { Index first, count, step, divisor; } Window;

FUNCTION Index taps_below(Index limit, Index start, Index taps, Index step) {
  return start >= limit ? 0 : MIN(taps, (limit - start + step - 1) / step);
}

FUNCTION Window sliding(Index start, Index taps, Index step, Index size, Index counted_padding) {
  const Index skipped = taps_below(0, start, taps, step);
  const Index count = taps_below(size, start, taps, step) - skipped;
  const Index counted = counted_padding ? taps_below(size + counted_padding, start, taps, step) : count;
  const Window window = {count > 0 ? start + skipped * step : 0, count, step, MAX(counted, 1)};
  return window;
}

FUNCTION Window adaptive(i64 o, i64 size, i64 windows) {
  const Index first = (Index)(o * size / windows);
  const Index count = (Index)(((o + 1) * size + windows - 1) / windows) - first;
  const Window window = {first, count, 1, count};
  return window;
}

#define WINDOW(d, o)                                                      \
  (IS_ADAPTIVE ? adaptive(o, p.x_sizes[d], p.y_sizes[d])                  \
               : sliding(o * STRIDE##d - PADDING##d, TAPS##d, DILATION##d, \
                         p.x_sizes[d], COUNTS_PADDING ? PADDING##d : 0))

// A few taps are all visited, so that a tailored loop unrolls and its loads wait together.
#define EACH_TAP(d)                                                                                \
  for (Index k##d = 0, i##d = w##d.first; k##d < (IS_ADAPTIVE || TAPS##d > 4 ? w##d.count : TAPS##d); \
       ++k##d, i##d += w##d.step)

KERNEL {
  FIND_ELEMENT;
  const Window w0 = WINDOW(0, o0), w1 = WINDOW(1, o1), w2 = WINDOW(2, o2);
  const Index base = sample * p.x_sample + channel * p.x_channel;
  T result = p.start;
  Index found = (w0.first * p.x_sizes[1] + w1.first) * p.x_sizes[2] + w2.first;
  EACH_TAP(0) EACH_TAP(1) EACH_TAP(2) {
    const bool is_inside = k0 < w0.count && k1 < w1.count && k2 < w2.count;
    const T value = is_inside ? GET(x, base + PLACE_IN_X(i0, i1, i2)) : p.start;
    if (!IS_MAX) {
      result = ADD(result, value);
    } else if (value > result || IS_NAN(value)) {
      result = value;
      found = (i0 * p.x_sizes[1] + i1) * p.x_sizes[2] + i2;
    }
  }
  if (!IS_MAX) {
    const T divisor = p.divisor != 0 ? p.divisor : (T)w0.divisor * (T)w1.divisor * (T)w2.divisor;
    result = divisor == -1 ? SUBTRACT(0, result) : result / divisor;
  }
  PUT(y, THREAD_ID, result);
  if (has_positions) AT(i64, positions, THREAD_ID) = found;
}
