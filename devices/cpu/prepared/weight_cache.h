// Shares packed weights among all the plans of the process.
#ifndef SCONCE_DEVICES_CPU_PREPARED_WEIGHT_CACHE_H_
#define SCONCE_DEVICES_CPU_PREPARED_WEIGHT_CACHE_H_

#include <cstdint>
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
};

// The layer's weights times its scale. `pack` is called unless a living user already has them.
absl::StatusOr<PackedWeights> packed_weights(const Layer& layer, const Packing& packing,
                                             absl::FunctionRef<void(float*)> pack);

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_WEIGHT_CACHE_H_
