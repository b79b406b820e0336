// Packs a weight once, and keeps that with it.
#ifndef SCONCE_DEVICES_CPU_PREPARED_WEIGHT_CACHE_H_
#define SCONCE_DEVICES_CPU_PREPARED_WEIGHT_CACHE_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/cpu/prepared/prepared.h"

namespace sconce::cpu::prepared {

using PackedWeights = std::shared_ptr<const float>;  // Aligned to 64 bytes.

struct Packing {
  enum class Kind : uint8_t { kPanels, kDepthwise, kWinograd, kIntegerWinograd, kRecurrent };

  Kind kind;
  Isa isa;
  int64_t floats;
  int64_t variant = 0;              // Whatever else decides the layout.
  absl::Span<const Tensor> others;  // What else is packed with the weight.

  // If set, it is tried first: it packs and parks the weight, or else does nothing and says so.
  std::function<bool(float* to, PackedWeights packed)> replace;
};

// The layer's weights times its scale. `pack` is called unless the weight has them already.
absl::StatusOr<PackedWeights> packed_weights(const Layer& layer, const Packing& packing,
                                             absl::FunctionRef<absl::Status(float*)> pack);

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_WEIGHT_CACHE_H_
