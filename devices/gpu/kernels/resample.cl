#include "images.cl"

enum { kNearest, kNearestExact, kLinear, kCubic };  // As Resample::Filter.

// Tap k reads position first + k, kept inside the input, at distance (lead + k) / spread.
typedef struct { Index first, count; T lead, spread; } Taps;

FUNCTION Index floor_within(T position, Index low, Index high) {
  return position >= (T)high ? high : position > (T)low ? (Index)floor(position) : low;
}

// A step of 0 marks an axis that the tensors lack.
FUNCTION Taps find_taps(int filter, bool aligns, bool antialias, Index o, T step, Index size) {
  Taps taps = {0, 1, 0, 1};
  if (step == 0) return taps;
  const T start = step * (T)o;
  const T middle = step * ((T)o + REAL(0.5));
  const int radius = filter == kCubic ? 2 : 1;
  if (filter < kLinear) {
    taps.first = floor_within((T)(float)(filter == kNearest ? start : middle), 0, size - 1);
  } else if (antialias) {
    taps.spread = MAX(step, 1);
    const T reach = (T)radius * taps.spread;
    taps.first = floor_within(middle - reach + REAL(0.5), 0, size - 1);
    taps.count = floor_within(middle + reach + REAL(0.5), taps.first, size) - taps.first;
    taps.lead = (T)taps.first - middle + REAL(0.5);
  } else {
    const T centre = aligns ? start : middle - REAL(0.5);
    const Index below = floor_within(centre, -1, size - 1);
    taps.first = below + 1 - radius;
    // A linear filter that keeps the size is a copy, which no NaN beside an element may spoil.
    taps.count = step == 1 && radius == 1 ? 1 : 2 * radius;
    taps.lead = (T)(1 - radius) - minimum(maximum(centre - (T)below, 0), 1);
  }
  return taps;
}

FUNCTION T weigh(int filter, bool antialias, Taps taps, Index k) {
  const T distance = (taps.lead + (T)k) / taps.spread;
  if (filter == kCubic) return cubic_weight(distance, antialias ? REAL(-0.5) : REAL(-0.75));
  return maximum(1 - fabs(distance), 0);
}

#define TAPS(d, o) find_taps(FILTER, p.aligns, ANTIALIAS, o, p.steps[d], p.x_sizes[d])
#define WEIGHT(d) weigh(FILTER, ANTIALIAS, t##d, k##d)
#define INPUT(d) MIN(MAX(t##d.first + k##d, 0), p.x_sizes[d] - 1)

KERNEL {
  FIND_ELEMENT;
  const Taps t0 = TAPS(0, o0), t1 = TAPS(1, o1), t2 = TAPS(2, o2);
  const Index base = sample * p.x_sample + channel * p.x_channel;
  T sum = REAL(-0.0);
  T total = 0;
  for (Index k0 = 0; k0 < t0.count; ++k0) {
    for (Index k1 = 0; k1 < t1.count; ++k1) {
      const T outer = WEIGHT(0) * WEIGHT(1);
      for (Index k2 = 0; k2 < t2.count; ++k2) {
        const T weight = outer * WEIGHT(2);
        sum = MULTIPLY_ADD(weight, GET(x, base + PLACE_IN_X(INPUT(0), INPUT(1), INPUT(2))), sum);
        total += weight;
      }
    }
  }
  PUT(y, THREAD_ID, ANTIALIAS && total != 0 ? sum / total : sum);
}
