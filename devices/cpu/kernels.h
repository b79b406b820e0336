// The CPU's kernel for each primitive, under the folder that defines it.
#ifndef SCONCE_DEVICES_CPU_KERNELS_H_
#define SCONCE_DEVICES_CPU_KERNELS_H_

#include "absl/status/status.h"
#include "sconce/devices/context.h"
#include "sconce/devices/launch.h"

namespace sconce::cpu {

// elementwise/
absl::Status run_copy(Context& context, const Launch& launch);
absl::Status run_fill(Context& context, const Launch& launch);
absl::Status run_sequence(Context& context, const Launch& launch);
absl::Status run_random(Context& context, const Launch& launch);
absl::Status run_elementwise(Context& context, const Launch& launch);

// reduce/
absl::Status run_reduce(Context& context, const Launch& launch);
absl::Status run_scan(Context& context, const Launch& launch);
absl::Status run_sort(Context& context, const Launch& launch);
absl::Status run_search(Context& context, const Launch& launch);
absl::Status run_normalize(Context& context, const Launch& launch);
absl::Status run_softmax(Context& context, const Launch& launch);

// index/
absl::Status run_gather(Context& context, const Launch& launch);
absl::Status run_scatter(Context& context, const Launch& launch);
absl::Status run_compact(Context& context, const Launch& launch);

// dense/
absl::Status run_matmul(Context& context, const Launch& launch);
absl::Status run_convolution(Context& context, const Launch& launch);
absl::Status run_attention(Context& context, const Launch& launch);
absl::Status run_recurrent(Context& context, const Launch& launch);

// quantized/
absl::Status run_quantized_matmul(Context& context, const Launch& launch);
absl::Status run_quantized_convolution(Context& context, const Launch& launch);

// spatial/
absl::Status run_pool(Context& context, const Launch& launch);
absl::Status run_resample(Context& context, const Launch& launch);
absl::Status run_grid_sample(Context& context, const Launch& launch);

// spectral/
absl::Status run_fft(Context& context, const Launch& launch);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_KERNELS_H_
