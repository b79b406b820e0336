#include "sconce/devices/launch.h"

#include <iterator>

namespace sconce {

std::string_view to_string(Primitive primitive) {
  constexpr std::string_view kNames[] = {
      "copy",
      "fill",
      "sequence",
      "random",
      "elementwise",
      "reduce",
      "scan",
      "sort",
      "search",
      "gather",
      "scatter",
      "compact",
      "matmul",
      "convolution",
      "quantized_matmul",
      "quantized_convolution",
      "attention",
      "recurrent",
      "pool",
      "resample",
      "grid_sample",
      "normalize",
      "softmax",
      "fft",
      "host_routine",
  };
  static_assert(std::size(kNames) == static_cast<size_t>(Primitive::kHostRoutine) + 1);
  return kNames[static_cast<size_t>(primitive)];
}

}  // namespace sconce
