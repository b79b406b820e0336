#ifndef SCONCE_DEVICES_LAUNCH_H_
#define SCONCE_DEVICES_LAUNCH_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "sconce/devices/tensor.h"

namespace sconce {

using Tensors = absl::Span<const Tensor>;

// The things that a backend can compute. Each has a struct of parameters in devices/prim/, whose
// comment defines its inputs and outputs.
enum class Primitive : uint8_t {
  kCopy,
  kFill,
  kSequence,
  kRandom,
  kElementwise,
  kReduce,
  kScan,
  kSort,
  kSearch,
  kGather,
  kScatter,
  kCompact,
  kMatmul,
  kConvolution,
  kQuantizedMatmul,
  kQuantizedConvolution,
  kAttention,
  kRecurrent,
  kPool,
  kResample,
  kGridSample,
  kNormalize,
  kSoftmax,
  kFft,
  kHostRoutine,
};

std::string_view to_string(Primitive primitive);

// One use of a primitive. Its tensors are strided and on one device, its shapes are checked, and
// its outputs are allocated and not all empty. An optional tensor that is absent is undefined.
struct Launch {
  Primitive primitive;
  const void* parameters;  // Trivially copyable, so that an observer can keep them.
  size_t parameters_size;
  Tensors inputs;
  Tensors outputs;
  bool reads_outputs = false;  // The outputs are updated, not just overwritten.

  // The parameters if they are a P, else null.
  template <typename P>
  const P* as() const {
    return primitive == P::kPrimitive ? static_cast<const P*>(parameters) : nullptr;
  }
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_LAUNCH_H_
