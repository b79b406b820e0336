// The primitives that a GPU computes, by the file that launches their kernels.
#ifndef SCONCE_DEVICES_GPU_PRIMITIVES_H_
#define SCONCE_DEVICES_GPU_PRIMITIVES_H_

#include "sconce/devices/gpu/epilogue.h"
#include "sconce/devices/gpu/gpu.h"
#include "sconce/devices/launch.h"

namespace sconce::prim {
struct Convolution;
struct Normalize;
}  // namespace sconce::prim

namespace sconce::gpu {

// primitives.cc
bool supports(const Traits& traits, const Launch& launch);
absl::Status run(Gpu& gpu, const Launch& launch);

// For a primitive that is built from others.
template <typename P>
absl::Status run(Gpu& gpu, const P& parameters, Tensors inputs, Tensors outputs) {
  return run(gpu, {P::kPrimitive, &parameters, sizeof(P), inputs, outputs});
}

// elementwise.cc
absl::Status run_elementwise(Gpu& gpu, const Launch& launch);
absl::Status run_copy(Gpu& gpu, const Launch& launch);
absl::Status run_fill(Gpu& gpu, const Launch& launch);
absl::Status run_sequence(Gpu& gpu, const Launch& launch);
absl::Status run_random(Gpu& gpu, const Launch& launch);

// One line of a kernel, which declares `result` given the inputs v0, v1 and so on.
std::string write_steps(const prim::Elementwise& program, std::string_view constants);

// rows.cc
absl::Status run_reduce(Gpu& gpu, const Launch& launch);
absl::Status run_scan(Gpu& gpu, const Launch& launch);
absl::Status run_softmax(Gpu& gpu, const Launch& launch);
absl::Status run_normalize(Gpu& gpu, const Launch& launch);

// What a Normalize of kChannels computes from its inputs, less those that are absent, once all but
// x have the channel_shape() of its sizes.
prim::Elementwise channel_program(const prim::Normalize& normalize, DType dtype, bool has_weight,
                                  bool has_bias);
Shape channel_shape(Ints sizes);

// indexing.cc
inline constexpr int kMostIndices = 5;
absl::Status run_gather(Gpu& gpu, const Launch& launch);
absl::Status run_scatter(Gpu& gpu, const Launch& launch);
absl::Status run_compact(Gpu& gpu, const Launch& launch);

// sorting.cc
absl::Status run_sort(Gpu& gpu, const Launch& launch);
absl::Status run_search(Gpu& gpu, const Launch& launch);

// products.cc, convolutions.cc
absl::Status run_matmul(Gpu& gpu, const Launch& launch, Epilogue epilogue = {});
absl::Status run_convolution(Gpu& gpu, const Launch& launch, Epilogue epilogue = {});

// Whether a vendor's library, if there is one, is preferred to our kernels.
bool suits_library(const prim::Convolution& convolution, Ints weight_sizes);

// attention.cc
absl::Status run_attention(Gpu& gpu, const Launch& launch);

// recurrent.cc
absl::Status run_recurrent(Gpu& gpu, const Launch& launch);

// images.cc
absl::Status run_pool(Gpu& gpu, const Launch& launch);
absl::Status run_resample(Gpu& gpu, const Launch& launch);
absl::Status run_grid_sample(Gpu& gpu, const Launch& launch);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_PRIMITIVES_H_
