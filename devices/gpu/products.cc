// Matrix products.
#include <algorithm>

#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/gpu/tiles.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

constexpr int64_t kLongestOwnDot = 16384;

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

void pass_operands(Call& call, const Launch& launch, const Epilogue& epilogue) {
  epilogue.pass(call);
  call.tensor("y", launch.outputs[0])
      .tensor("a", launch.inputs[kA])
      .tensor("b", launch.inputs[kB])
      .tensor("addend", launch.inputs[kAddend])
      .has("addend", launch.inputs[kAddend])
      .index("a_term", launch.inputs[kA].stride(-1))
      .index("b_term", launch.inputs[kB].stride(-2));
}

absl::Status multiply_thin(Gpu& gpu, const Launch& launch, const Epilogue& epilogue,
                           bool is_b_larger) {
  const Tensor& y = launch.outputs[0];
  const int64_t k = launch.inputs[kA].size(-1);
  const bool is_interleaved =
      (is_b_larger ? launch.inputs[kB].stride(-2) : launch.inputs[kA].stride(-1)) != 1;
  Call call(gpu, "dots", y.dtype(), work_of(y, k));
  pass_operands(call, launch, epilogue);
  return call.walk("results", walk_results(launch, y.dim()))
      .index("k", k)
      .run_teams(y.numel(), choose_team(y.numel(), k, is_interleaved), is_interleaved);
}

// `steps` are the addend's. Returns whether a library has taken it.
absl::StatusOr<bool> multiply_in_library(Gpu& gpu, Product product, const Tensor& addend,
                                         const Product::Operand& steps, Epilogue epilogue,
                                         const Tensor& y) {
  // cuBLASLt adds nothing to a product of float64, and cuBLAS only what is in y already.
  const bool adds_more = product.dtype != DType::kFloat64;
  const bool has_rows = adds_more && steps.column_step == 1;
  if (!addend.defined()) {
    if (adds_more) product.bias = epilogue.take_bias(product.dtype, product.n);
  } else if (has_rows && steps.row_step == 0) {
    product.bias = steps.first;
    product.bias_step = steps.matrix_step;
  } else {
    product.residual = has_rows && addend.is_contiguous() ? steps.first : product.y;
  }
  if (adds_more && product.residual == 0) product.residual = epilogue.take_residual(product.dtype);
  if (!gpu.can_multiply(product)) return false;
  if (product.residual == product.y) SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, {addend}, {y}));
  SCONCE_ASSIGN_OR_RETURN(const bool has_run, gpu.multiply(product));
  if (has_run) SCONCE_RETURN_IF_ERROR(epilogue.run_in_place(gpu, y));
  return has_run;
}

}  // namespace

absl::Status run_matmul(Gpu& gpu, const Launch& launch, Epilogue epilogue) {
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
      y.dtype(),
      gpu.allows_tf32()};
  const Product::Operand added = {address_of(addend), batch.first_stride(kAddend).value_or(0),
                                  rows.strides[kAddend], addend.defined() ? addend.stride(-1) : 0};
  // A vector's product is bound by memory, and our kernel does all that follows in the same launch.
  const bool is_quick = std::min(rows.size, n) == 1 && k <= kLongestOwnDot;
  if (!is_quick && batch.dimensions().size() <= 1) {
    SCONCE_ASSIGN_OR_RETURN(const bool has_run,
                            multiply_in_library(gpu, product, addend, added, epilogue, y));
    if (has_run) return absl::OkStatus();
  }
  if (std::min(rows.size, n) < kLeastSide || k == 0)
    return multiply_thin(gpu, launch, epilogue, n > rows.size);

  Call call(gpu, "matmul", y.dtype(), work_of(y, k));
  pass_operands(call, launch, epilogue);
  call.walk("batch", batch)
      .index("a_row", rows.strides[kA])
      .index("b_column", b.stride(-1))
      .index("addend_row", added.row_step)
      .index("addend_column", added.column_step);
  return run_tiles(gpu, call, y.dtype(), batch.count(), rows.size, n, k);
}

}  // namespace sconce::gpu
