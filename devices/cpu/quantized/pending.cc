#include "sconce/devices/cpu/kernels.h"

namespace sconce::cpu {
absl::Status run_quantized_matmul(Context&, const Launch&) { return absl::UnimplementedError("quantized_matmul"); }
absl::Status run_quantized_convolution(Context&, const Launch&) { return absl::UnimplementedError("quantized_convolution"); }
}  // namespace sconce::cpu
