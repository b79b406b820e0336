#include "images.cl"

enum { kLinear, kNearest, kCubic };    // As GridSample::Filter.
enum { kZeros, kBorder, kReflection };  // As GridSample::Padding.

// Brings a position into an axis of `size` elements, unless the padding is zeros.
FUNCTION T pad(int padding, bool aligns, T position, T size) {
  if (padding == kZeros) return position;
  if (padding == kReflection) {
    const T low = aligns ? 0 : REAL(-0.5);
    const T span = aligns ? size - 1 : size;
    const T folded = fmod(fabs(position - low), 2 * span);
    position = span <= 0 ? 0 : low + (folded <= span ? folded : 2 * span - folded);
  }
  return position > 0 ? minimum(position, size - 1) : 0;
}

KERNEL {
  FIND_ELEMENT;
  const Index point = sample * p.grid_steps[0] + o0 * p.grid_steps[1] + o1 * p.grid_steps[2] +
                      o2 * p.grid_steps[3];
  Index places[3][4] = {{0}};
  T weights[3][4] = {{1}};
  int counts[3] = {1, 0, 0};
  for (int d = 3 - (int)p.axes; d < 3; ++d) {
    const T size = (T)p.x_sizes[d];
    const T shifted = GET(grid, point + (2 - d) * p.grid_steps[4]) + 1;
    const T scaled = shifted * ((p.aligns ? size - 1 : size) / 2);
    T centre = p.aligns ? scaled : scaled - REAL(0.5);
    if (p.filter != kCubic) centre = pad(p.padding, p.aligns, centre, size);
    const T below = p.filter == kNearest ? rint(centre) : floor(centre);
    const T fraction = centre - below;
    const int last = p.filter == kNearest ? 0 : p.filter == kLinear ? 1 : 2;
    counts[d] = 0;
    for (int tap = p.filter == kCubic ? -1 : 0; tap <= last; ++tap) {
      T at = below + (T)tap;
      if (p.filter == kCubic) at = pad(p.padding, p.aligns, at, size);
      if (p.filter != kNearest && IS_NAN(fraction)) at = 0;  // Its weight spoils the result.
      if (!(at > -1 && at < size) || (Index)at >= p.x_sizes[d]) continue;
      places[d][counts[d]] = (Index)at * p.x_steps[d];
      weights[d][counts[d]++] = p.filter == kNearest ? 1
                                : IS_NAN(fraction)   ? fraction
                                : p.filter == kCubic ? cubic_weight(fraction - (T)tap, REAL(-0.75))
                                : tap == 0           ? 1 - fraction : fraction;
    }
  }
  const Index base = sample * p.x_sample + channel * p.x_channel;
  T sum = 0;
  for (int k0 = 0; k0 < counts[0]; ++k0) {
    for (int k1 = 0; k1 < counts[1]; ++k1) {
      for (int k2 = 0; k2 < counts[2]; ++k2) {
        sum = MULTIPLY_ADD(weights[0][k0] * weights[1][k1] * weights[2][k2],
                           GET(x, base + places[0][k0] + places[1][k1] + places[2][k2]), sum);
      }
    }
  }
  PUT(y, THREAD_ID, sum);
}
