// The weight that interpolation gives an element, by its distance from the point.
#ifndef SCONCE_DEVICES_CPU_SPATIAL_FILTERS_H_
#define SCONCE_DEVICES_CPU_SPATIAL_FILTERS_H_

#include <cmath>

namespace sconce::cpu {

template <typename T>
T linear_weight(T distance) {
  const T x = std::abs(distance);
  return x < 1 ? 1 - x : 0;
}

// Keys' cubic, whose slope at distance 1 is `a`.
template <typename T>
T cubic_weight(T distance, T a = -0.75) {
  const T x = std::abs(distance);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPATIAL_FILTERS_H_
