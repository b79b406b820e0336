#include "sconce/devices/prim/matmul.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

Ints batch_sizes(const Tensor& matrices) { return matrices.sizes().first(matrices.dim() - 2); }

Shape with_matrix(Ints batch, int64_t rows, int64_t columns) {
  Shape sizes(batch.begin(), batch.end());
  sizes.push_back(rows);
  sizes.push_back(columns);
  return sizes;
}

absl::StatusOr<Tensor> broadcast_to(Context& context, const Tensor& x, Ints sizes) {
  if (x.sizes() == sizes) return x;
  return expand(context, x, sizes);
}

absl::Status check_operands(const Tensor& a, const Tensor& b, const Tensor& addend) {
  SCONCE_REQUIRE(a.dim() > 0 && b.dim() > 0, "a matrix product needs operands with at least one ",
                 "dimension, but they are ", a, " and ", b);
  SCONCE_REQUIRE(a.dtype() == b.dtype(), "cannot multiply ", a, " by ", b,
                 "; convert them to one dtype");
  SCONCE_REQUIRE(is_floating(a.dtype()) || is_complex(a.dtype()) || is_integer(a.dtype()),
                 "there is no matrix product for ", a.dtype(), "; convert the operands to float32");
  SCONCE_REQUIRE(!addend.defined() || addend.dtype() == a.dtype(), "cannot add ", addend,
                 " to a product of dtype ", a.dtype(), "; convert them to one dtype");
  const int64_t rows = b.size(b.dim() == 1 ? 0 : -2);
  SCONCE_REQUIRE(a.size(-1) == rows, "cannot multiply ", a, " by ", b, ": the first has ",
                 a.size(-1), " columns but the second has ", rows, " rows");
  return absl::OkStatus();
}

// Both operands have at least two dimensions.
absl::StatusOr<Tensor> multiply_matrices(Context& context, const Tensor& a, const Tensor& b,
                                         const Tensor& addend) {
  SCONCE_ASSIGN_OR_RETURN(const Shape batch, broadcast_shapes(batch_sizes(a), batch_sizes(b)));
  const Shape sizes = with_matrix(batch, a.size(-2), b.size(-1));
  Tensor inputs[3];
  SCONCE_ASSIGN_OR_RETURN(inputs[0],
                          broadcast_to(context, a, with_matrix(batch, a.size(-2), a.size(-1))));
  SCONCE_ASSIGN_OR_RETURN(inputs[1],
                          broadcast_to(context, b, with_matrix(batch, b.size(-2), b.size(-1))));
  if (addend.defined()) {
    SCONCE_ASSIGN_OR_RETURN(inputs[2], broadcast_to(context, addend, sizes));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor product, empty(context, sizes, a.dtype(), a.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, Matmul{}, inputs, {product}));
  return product;
}

}  // namespace

absl::StatusOr<Tensor> matmul(Context& context, const Tensor& a, const Tensor& b,
                              const Tensor& addend) {
  SCONCE_RETURN_IF_ERROR(check_operands(a, b, addend));
  if (a.dim() > 1 && b.dim() > 1) return multiply_matrices(context, a, b, addend);

  // The vector becomes a matrix, and the addend gains the same dimension if it reaches that far.
  const int64_t extra = b.dim() == 1 ? -1 : -2;
  Tensor operands[] = {a, b, addend};
  Tensor& vector = operands[b.dim() == 1 ? 1 : 0];
  SCONCE_ASSIGN_OR_RETURN(vector, unsqueeze(context, vector, extra));
  if (addend.defined() && addend.dim() > 0) {
    SCONCE_ASSIGN_OR_RETURN(operands[2], unsqueeze(context, addend, extra));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor product,
                          matmul(context, operands[0], operands[1], operands[2]));
  return select(context, product, extra, 0);
}

absl::StatusOr<Tensor> linear(Context& context, const Tensor& x, const Tensor& weight,
                              const Tensor& bias) {
  if (weight.dim() == 1) return matmul(context, x, weight, bias);
  SCONCE_REQUIRE(weight.dim() == 2, "the weight must have one or two dimensions, but it is ",
                 weight);
  SCONCE_REQUIRE(x.dim() > 0 && x.size(-1) == weight.size(1), "the layer takes ", weight.size(1),
                 " features in the last dimension, but its input is ", x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor transposed, transpose(context, weight, 0, 1));
  return matmul(context, x, transposed, bias);
}

}  // namespace sconce::prim
