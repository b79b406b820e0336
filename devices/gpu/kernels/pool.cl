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

#define WINDOW(d, o)                                                                  \
  (p.is_adaptive ? adaptive(o, p.x_sizes[d], p.y_sizes[d])                            \
                 : sliding(o * p.stride[d] - p.padding[d], p.taps[d], p.dilation[d],  \
                           p.x_sizes[d], p.counts_padding ? p.padding[d] : 0))

KERNEL {
  FIND_ELEMENT;
  const Window w0 = WINDOW(0, o0), w1 = WINDOW(1, o1), w2 = WINDOW(2, o2);
  const Index base = sample * p.x_sample + channel * p.x_channel;
  T result = p.start;
  Index found = (w0.first * p.x_sizes[1] + w1.first) * p.x_sizes[2] + w2.first;
  for (Index k0 = 0, i0 = w0.first; k0 < w0.count; ++k0, i0 += w0.step) {
    for (Index k1 = 0, i1 = w1.first; k1 < w1.count; ++k1, i1 += w1.step) {
      for (Index k2 = 0, i2 = w2.first; k2 < w2.count; ++k2, i2 += w2.step) {
        const T value = GET(x, base + PLACE_IN_X(i0, i1, i2));
        if (!p.is_max) {
          result = ADD(result, value);
        } else if (value > result || IS_NAN(value)) {
          result = value;
          found = (i0 * p.x_sizes[1] + i1) * p.x_sizes[2] + i2;
        }
      }
    }
  }
  if (!p.is_max) {
    const T divisor = p.divisor != 0 ? p.divisor : (T)w0.divisor * (T)w1.divisor * (T)w2.divisor;
    result = divisor == -1 ? SUBTRACT(0, result) : result / divisor;
  }
  PUT(y, THREAD_ID, result);
  if (p.has_positions) AT(i64, positions, THREAD_ID) = found;
}
