// Matrix products and convolutions.
#include <algorithm>

#include "sconce/devices/gpu/images.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

// With fewer rows or columns than this, most of a tile would be idle.
constexpr int64_t kLeastSide = 8;
constexpr int64_t kLongestOwnDot = 16384;

constexpr int64_t kThreadsAcross = 16;  // A tile's side is this many times a thread's reach.
constexpr int64_t kDepth = 16;          // Terms that a group fetches at a time.
constexpr int64_t kLeastSlice = 128;

// How tiles.cl covers `matrices` products of m by k and k by n.
class Tiling {
 public:
  Tiling(Gpu& gpu, DType dtype, int64_t matrices, int64_t m, int64_t n, int64_t k)
      : gpu_(gpu), matrices_(matrices), m_(m), n_(n), k_(k) {
    const bool fills_large =
        std::min(m, n) > 6 * kThreadsAcross && tiles(8) >= gpu.tuning().large_tiles_from;
    reach_ = working_dtype(dtype) == DType::kFloat32 && fills_large ? 8 : 4;
    const int64_t wanted = std::min(kThreadsToFill / kGroupSize / tiles(reach_), k / kLeastSlice);
    slice_ = divide_up(divide_up(k, std::max<int64_t>(wanted, 1)), kDepth) * kDepth;
    slices_ = divide_up(k, slice_);
  }

  // Where the kernel must write in place of `y`, which is dense. It has the same shape and strides.
  absl::StatusOr<Tensor> target_for(const Tensor& y) {
    if (slices_ == 1) return y;
    SCONCE_ASSIGN_OR_RETURN(parts_, gpu_.scratch({slices_, y.numel()}, working_dtype(y.dtype())));
    return Tensor::view_of(parts_.storage(), parts_.dtype(), y.sizes(), y.strides(), 0);
  }

  absl::Status run(Call& call, const Tensor& y) const {
    SCONCE_RETURN_IF_ERROR(call.define("REACH", reach_)
                               .index("matrices", matrices_)
                               .index("m", m_)
                               .index("n", n_)
                               .index("k", k_)
                               .index("slice", slice_)
                               .run_groups(tiles(reach_) * slices_));
    if (slices_ == 1) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(const Tensor flat,
                            Tensor::view_of(y.storage(), y.dtype(), {1, y.numel()}, {y.numel(), 1},
                                            y.storage_offset()));
    return gpu::run(gpu_, prim::Reduce{prim::Reduce::kSum}, {parts_}, {flat});
  }

 private:
  int64_t tiles(int64_t reach) const {
    return matrices_ * divide_up(m_, reach * kThreadsAcross) *
           divide_up(n_, reach * kThreadsAcross);
  }

  Gpu& gpu_;
  const int64_t matrices_, m_, n_, k_;
  int64_t reach_;
  int64_t slice_;
  int64_t slices_;
  Tensor parts_;
};

enum Operand : uint8_t { kA, kB, kAddend };

// Over the first `rank` dimensions of the result: a stands still along a row, and b down a column.
Walk walk_results(const Launch& launch, int64_t rank) {
  const Tensor& y = launch.outputs[0];
  const Tensor& addend = launch.inputs[kAddend];
  Shape strides[] = {to_shape(launch.inputs[kA].strides()), to_shape(launch.inputs[kB].strides()),
                     addend.defined() ? to_shape(addend.strides()) : Shape(y.dim(), 0)};
  strides[kA][y.dim() - 1] = 0;
  strides[kB][y.dim() - 2] = 0;
  return {y.sizes().first(rank), strides};
}

void pass_factors(Call& call, const Launch& launch) {
  call.tensor("a", launch.inputs[kA])
      .tensor("b", launch.inputs[kB])
      .tensor("addend", launch.inputs[kAddend])
      .has("addend", launch.inputs[kAddend])
      .index("a_term", launch.inputs[kA].stride(-1))
      .index("b_term", launch.inputs[kB].stride(-2));
}

absl::Status multiply_thin(Gpu& gpu, const Launch& launch, bool is_b_larger) {
  const Tensor& y = launch.outputs[0];
  const int64_t k = launch.inputs[kA].size(-1);
  const bool is_interleaved =
      (is_b_larger ? launch.inputs[kB].stride(-2) : launch.inputs[kA].stride(-1)) != 1;
  Call call(gpu, "dots", y.dtype(), Call::kSpecialized);
  pass_factors(call, launch);
  return call.tensor("y", y)
      .walk("results", walk_results(launch, y.dim()))
      .index("k", k)
      .run_teams(y.numel(), choose_team(y.numel(), k, is_interleaved), is_interleaved);
}

}  // namespace

absl::Status run_matmul(Gpu& gpu, const Launch& launch) {
  const Tensor& a = launch.inputs[kA];
  const Tensor& b = launch.inputs[kB];
  const Tensor& addend = launch.inputs[kAddend];
  const Tensor& y = launch.outputs[0];
  const int64_t n = y.size(-1);
  const int64_t k = a.size(-1);
  // Matrices that share b become one, where their rows follow each other.
  Walk batch = walk_results(launch, y.dim() - 1);
  const Walk::Dimension rows =
      batch.first_stride(kB) == 0 ? batch.take_innermost() : Walk::Dimension{1, {0, 0, 0}};

  const Product product = {
      y.dtype(),
      batch.count(),
      rows.size,
      n,
      k,
      {address_of(a), batch.first_stride(kA).value_or(0), rows.strides[kA], a.stride(-1)},
      {address_of(b), batch.first_stride(kB).value_or(0), b.stride(-2), b.stride(-1)},
      address_of(y),
      addend.defined()};
  // A vector's product is bound by memory, and our kernel adds the addend in the same launch.
  const bool is_quick = std::min(rows.size, n) == 1 && k <= kLongestOwnDot;
  if (!is_quick && batch.dimensions().size() <= 1 && gpu.can_multiply(product)) {
    if (addend.defined()) SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, {addend}, {y}));
    return gpu.multiply(product);
  }
  if (std::min(rows.size, n) < kLeastSide || k == 0)
    return multiply_thin(gpu, launch, n > rows.size);

  Tiling tiling(gpu, y.dtype(), batch.count(), rows.size, n, k);
  SCONCE_ASSIGN_OR_RETURN(const Tensor target, tiling.target_for(y));
  Call call(gpu, "matmul", y.dtype(), Call::kSpecialized);
  pass_factors(call, launch);
  call.tensor("y", target)
      .walk("batch", batch)
      .index("a_row", rows.strides[kA])
      .index("b_column", b.stride(-1))
      .index("addend_row", rows.strides[kAddend])
      .index("addend_column", addend.defined() ? addend.stride(-1) : 0);
  return tiling.run(call, y);
}

absl::Status run_convolution(Gpu& gpu, const Launch& launch) {
  const prim::Convolution& convolution = *launch.as<prim::Convolution>();
  const Tensor& x = launch.inputs[0];
  const Tensor& weight = launch.inputs[1];
  const Tensor& bias = launch.inputs[2];
  const Tensor& y = launch.outputs[0];
  const size_t axes = x.dim() - 2;
  const bool transposed = convolution.transposed;
  const int64_t inputs = x.size(1) / convolution.groups;
  const int64_t outputs = y.size(1) / convolution.groups;
  const int64_t terms = inputs * product(weight.sizes().subspan(2));
  Axes dilation = three_axes({convolution.dilation, axes}, 1);
  for (int64_t& step : dilation) step *= transposed ? -1 : 1;

  const bool is_thin = outputs < kLeastSide || terms == 0;
  Call call(gpu, is_thin ? "thin_convolution" : "convolution", y.dtype(), Call::kSpecialized);
  call.tensor("weight", weight)
      .index("weight_group", weight.size(0) / convolution.groups * weight.stride(0))
      .index("weight_out", weight.stride(transposed ? 1 : 0))
      .index("weight_in", weight.stride(transposed ? 0 : 1))
      .indices("taps", three_axes(weight.sizes().subspan(2), 1))
      .indices("tap_steps", three_axes(weight.strides().subspan(2), 0))
      .tensor("bias", bias)
      .has("bias", bias)
      .index("bias_step", bias.defined() ? bias.stride(0) : 0)
      .indices("stride", three_axes({convolution.stride, axes}, 1))
      .indices("padding", three_axes({convolution.padding, axes}, 0))
      .indices("dilation", dilation)
      .index("transposed", transposed)
      .index("inputs", inputs)
      .index("outputs", outputs);
  if (is_thin) {
    pass_images(call, x, y);
    return call.run_threads(y.numel());
  }
  Tiling tiling(gpu, y.dtype(), convolution.groups, outputs, y.numel() / y.size(1), terms);
  SCONCE_ASSIGN_OR_RETURN(const Tensor target, tiling.target_for(y));
  pass_images(call, x, target);
  return tiling.run(call, y);
}

}  // namespace sconce::gpu
