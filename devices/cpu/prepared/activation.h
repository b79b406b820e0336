#ifndef SCONCE_DEVICES_CPU_PREPARED_ACTIVATION_H_
#define SCONCE_DEVICES_CPU_PREPARED_ACTIVATION_H_

#include <cstdint>

namespace sconce::cpu {

// Each gives NaN for NaN.
struct Activation {
  enum class Kind : uint8_t {
    kNone,
    kClamp,  // To [a, b]; either may be infinite.
    kPrelu,  // x > 0 ? x : a * x
    kElu,    // x > 0 ? x : a * expm1(x)
    kSigmoid,
    kTanh,
    kSilu,
    kGelu,
    kHardSwish,  // x * clamp(x + 3, 0, 6) / 6
  };

  Kind kind = Kind::kNone;
  float a = 0;
  float b = 0;
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_PREPARED_ACTIVATION_H_
