// Random tensors, drawn from Context::random, or from the current Generator once that has a seed.
#ifndef SCONCE_DEVICES_PRIM_RANDOM_H_
#define SCONCE_DEVICES_PRIM_RANDOM_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

enum class Distribution : uint8_t {
  kUniform,   // The top bits of one word as a fraction: as many as the dtype's significand holds.
  kNormal,    // sqrt(-2 log(1 - u)) cos(2 pi v), for two 53-bit fractions u and v.
  kInteger,   // low + word % count, where a count of 0 stands for 2^64.
  kPoisson,   // inputs[0] is the rate.
  kGamma,     // inputs[0] is the shape; the scale is 1.
  kBinomial,  // inputs[0] is the number of trials and inputs[1] the chance of each.
};

// Fills outputs[0], which is contiguous. Any inputs are contiguous float64 of the same shape.
//
// With mix the output function of SplitMix64 and G its increment, element i takes its 64-bit words
// from a SplitMix64 generator whose state is mix(mix(seed) + (position + i) * G). Whoever replays a
// recorded launch must reserve a new position for it.
struct Random {
  static constexpr Primitive kPrimitive = Primitive::kRandom;
  Distribution distribution;
  int64_t low = 0;
  uint64_t count = 0;
  uint64_t seed = 0;
  uint64_t position = 0;
};

// In [0, 1). A complex number has two such parts.
absl::StatusOr<Tensor> random_uniform(Context& context, Ints sizes, DType dtype, Device device);

// With mean 0 and variance 1, which a complex number splits between its parts.
absl::StatusOr<Tensor> random_normal(Context& context, Ints sizes, DType dtype, Device device);

// Internal: the same, for a tensor that will not be contiguous. See Generator::fill_normal.
absl::StatusOr<Tensor> random_normal_for_strided(Context& context, Ints sizes, DType dtype,
                                                 Device device);

// Internal: 0 to `count` - 1 in int64, shuffled. Undefined unless the current Generator has a seed.
absl::StatusOr<Tensor> seeded_permutation(Context& context, int64_t count, Device device);

// From `low` to `high`, both included.
absl::StatusOr<Tensor> random_integers(Context& context, Ints sizes, int64_t low, int64_t high,
                                       DType dtype, Device device);

// One draw for each element of the broadcast `parameters`, in the floating dtype of the first.
absl::StatusOr<Tensor> random_sample(Context& context, Distribution distribution,
                                     Tensors parameters);

// Restarts the context's sequence of random numbers.
void seed_random(Context& context, uint64_t seed);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_RANDOM_H_
