#include <algorithm>

#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

// The stride between rows if all the matrices of `x` are taken as one tall one, or -1 if none fits.
int64_t stride_when_stacked(const Tensor& x) {
  int64_t stride = 0;
  int64_t rows = 1;
  for (int64_t d = x.dim() - 2; d >= 0; --d) {
    if (x.size(d) == 1) continue;
    if (rows == 1) stride = x.stride(d);
    if (x.stride(d) != stride * rows) return -1;
    rows *= x.size(d);
  }
  return stride;
}

bool is_one_matrix(const Tensor& x) {
  for (int64_t d = 0; d < x.dim() - 2; ++d) {
    if (x.size(d) > 1 && x.stride(d) != 0) return false;
  }
  return true;
}

template <typename T>
absl::Status multiply_each(Context& context, const Product<T>& model, const Tensor& a,
                           const Tensor& b, const Tensor& addend) {
  const size_t rank = a.dim() - 2;
  const Shape zeros(rank, 0);
  const StridedLoop batch(a.sizes().first(rank),
                          {a.strides().first(rank), b.strides().first(rank),
                           addend.defined() ? addend.strides().first(rank) : Ints(zeros)});
  return multiply(context.threads, model, batch.count(), [&](int64_t index, int) {
    int64_t offsets[3];
    batch.locate(index, offsets);
    Product<T> product = model;
    product.left.data += offsets[0];
    product.right.data += offsets[1];
    product.addend.data += offsets[2];
    product.out.data += index * model.rows * model.columns;
    return product;
  });
}

template <typename T>
absl::Status matmul(Context& context, const Launch& launch) {
  Tensor a = launch.inputs[0];
  const Tensor& b = launch.inputs[1];
  const Tensor& addend = launch.inputs[2];
  const Tensor& out = launch.outputs[0];
  if (a.size(-1) == 0) {
    return addend.defined() ? prim::copy(context, out, addend) : prim::fill(context, out, 0);
  }
  Product<T> model = {.rows = out.size(-2),
                      .columns = out.size(-1),
                      .depth = a.size(-1),
                      .left = matrix_of<const T>(a),
                      .right = matrix_of<const T>(b),
                      .addend = addend.defined() ? matrix_of<const T>(addend) : zero_matrix<T>(),
                      .out = {elements_of<T>(out), out.size(-1)}};
  const int64_t addend_stride = addend.defined() ? stride_when_stacked(addend) : 0;
  if (!is_one_matrix(b) || addend_stride < 0) return multiply_each(context, model, a, b, addend);

  // A batch that shares its right operand is one tall product, which reads that operand once.
  if (stride_when_stacked(a) < 0) {
    SCONCE_ASSIGN_OR_RETURN(a, prim::contiguous(context, a));
  }
  model.rows = out.numel() / model.columns;
  model.left = {elements_of<const T>(a), stride_when_stacked(a), a.stride(-1)};
  model.addend.row_stride = addend_stride;
  return multiply(context.threads, model, 1, [&](int64_t, int) { return model; });
}

}  // namespace

absl::Status run_matmul(Context& context, const Launch& launch) {
  return run_typed(context, launch, {matmul<float>, matmul<double>, matmul<uint64_t>});
}

}  // namespace sconce::cpu
