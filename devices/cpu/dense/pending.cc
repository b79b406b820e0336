#include "sconce/devices/cpu/kernels.h"

namespace sconce::cpu {
absl::Status run_matmul(Context&, const Launch&) { return absl::UnimplementedError("matmul"); }
absl::Status run_convolution(Context&, const Launch&) { return absl::UnimplementedError("convolution"); }
absl::Status run_attention(Context&, const Launch&) { return absl::UnimplementedError("attention"); }
absl::Status run_recurrent(Context&, const Launch&) { return absl::UnimplementedError("recurrent"); }
}  // namespace sconce::cpu
