#include "sconce/devices/prim/random.h"

#include <atomic>
#include <cmath>
#include <numbers>

#include "sconce/devices/cpu/elementwise/generate.h"
#include "sconce/devices/cpu/elementwise/scalar_steps.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using prim::Distribution;

// The numbers of one element.
class Stream {
 public:
  Stream(const prim::Random& random, int64_t index)
      : state_(mix(mix(random.seed) + (random.position + index) * kIncrement)) {}

  uint64_t word() { return mix(state_ += kIncrement); }

  double uniform(int bits = 53) {
    return static_cast<double>(static_cast<int64_t>((word() >> (64 - bits)) << (53 - bits))) *
           0x1p-53;
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  // Marsaglia and Tsang's method, which accepts nearly every try.
  [[gnu::noinline]] double gamma(double shape) {
    if (!(shape > 0) || std::isinf(shape)) return shape >= 0 ? shape : NAN;
    const double boost = shape < 1 ? std::pow(1 - uniform(), 1 / shape) : 1;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    while (true) {
      const double x = normal();
      const double v = std::pow(1 + x / (3 * std::sqrt(d)), 3);
      if (v > 0 && std::log(uniform()) < x * x / 2 + d * (1 - v + std::log(v)))
        return boost * d * v;
    }
  }

  // The middle one of n sorted uniform numbers has a beta distribution, so each draw halves n.
  [[gnu::noinline]] double binomial(double trials, double chance) {
    if (!std::isfinite(trials) || std::isnan(chance)) return NAN;
    double successes = 0;
    for (trials = std::floor(trials); trials > 0 && chance > 0;) {
      const double rank = std::floor(trials / 2) + 1;
      const double below = gamma(rank);
      const double middle = below / (below + gamma(trials + 1 - rank));
      if (middle < chance) {
        successes += rank;
        trials -= rank;
        chance = (chance - middle) / (1 - middle);
      } else {
        trials = rank - 1;
        chance /= middle;
      }
    }
    return successes;
  }

  // Counts arrivals, skipping many at once: the time of the nth has a gamma distribution.
  [[gnu::noinline]] double poisson(double rate) {
    if (!std::isfinite(rate)) return rate;
    double arrivals = 0;
    while (rate > 16) {
      const double skipped = std::floor(rate * 0.875);
      const double time = gamma(skipped);
      if (time >= rate) return arrivals + binomial(skipped - 1, rate / time);
      arrivals += skipped;
      rate -= time;
    }
    const double limit = std::exp(-rate);
    double product = uniform();
    for (; product > limit; product *= uniform()) ++arrivals;
    return arrivals;
  }

 private:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

int significand_bits(DType dtype) {
  if (dtype == DType::kBFloat16) return 8;
  if (dtype == DType::kFloat16) return 11;
  return dtype == DType::kFloat32 ? 24 : 53;
}

template <typename T>
void apply_in_place(prim::Opcode opcode, T* values, int64_t count) {
  const Tile tile = {values, 0, 1};
  step_function(dtype_of<T>(), opcode)({{tile}, tile, {1, count}});
}

// Stream::normal on whole vectors, as exactly as float32 needs.
void draw_normal_floats(prim::Random random, int64_t first, int64_t count, float* block) {
  double logarithms[kGeneratedBlock];
  float angles[kGeneratedBlock];
  for (int64_t i = 0; i < count; ++i) {
    Stream stream(random, first + i);
    logarithms[i] = 1 - stream.uniform();
    angles[i] = static_cast<float>(2 * std::numbers::pi * stream.uniform());
  }
  apply_in_place(prim::Opcode::kLog, logarithms, count);
  apply_in_place(prim::Opcode::kCos, angles, count);
  for (int64_t i = 0; i < count; ++i) {
    block[i] = std::sqrt(static_cast<float>(-2 * logarithms[i])) * angles[i];
  }
}

}  // namespace

absl::Status run_random(Context& context, const Launch& launch) {
  const prim::Random& random = *launch.as<prim::Random>();
  const Tensor& output = launch.outputs[0];
  if (random.distribution == Distribution::kInteger) {
    generate(context.threads, output, [random](int64_t i) {
      const uint64_t word = Stream(random, i).word();
      return static_cast<int64_t>(random.low + (random.count == 0 ? word : word % random.count));
    });
    return absl::OkStatus();
  }
  if (random.distribution == Distribution::kUniform) {
    const int bits = significand_bits(output.dtype());
    generate(context.threads, output,
             [random, bits](int64_t i) { return Stream(random, i).uniform(bits); });
    return absl::OkStatus();
  }
  if (random.distribution == Distribution::kNormal && output.dtype() != DType::kFloat64) {
    generate_blocks<float>(context.threads, output,
                           [&](int64_t first, int64_t count, float* block) {
                             draw_normal_floats(random, first, count, block);
                           });
    return absl::OkStatus();
  }
  std::atomic<bool> has_bad_rate = false;
  generate(context.threads, output, [&](int64_t i) {
    const auto parameter = [&](int k) { return launch.inputs[k].data<double>()[i]; };
    Stream stream(random, i);
    switch (random.distribution) {
      case Distribution::kPoisson:
        if (!(parameter(0) >= 0)) has_bad_rate = true;
        return stream.poisson(parameter(0));
      case Distribution::kGamma:
        return stream.gamma(parameter(0));
      case Distribution::kBinomial:
        return stream.binomial(parameter(0), parameter(1));
      default:
        return stream.normal();
    }
  });
  SCONCE_REQUIRE(!has_bad_rate, "a Poisson rate must be 0 or more");
  return absl::OkStatus();
}

}  // namespace sconce::cpu
