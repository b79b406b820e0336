// Sums, products and concatenation of quantized tensors.
#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/quantized/quantization.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

enum class Operation : uint8_t { kAdd, kMultiply };

struct Form {
  Operation operation;
  bool relu;
};

absl::StatusOr<Tensor> combine(Context& context, Form form, const Tensor& a, const Tensor& b,
                               Quantization output) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized left, take_apart(context, a));
  SCONCE_ASSIGN_OR_RETURN(const Quantized right, take_apart(context, b));
  SCONCE_REQUIRE(a.dtype() == b.dtype(), "both operands must have one dtype, but they are ", a,
                 " and ", b);
  const Scheme scheme = {output, a.dtype()};
  if (form.operation == Operation::kAdd) {
    return make_quantized(context, integers_for(left.values() + right.values(), scheme, form.relu),
                          scheme, a);
  }
  const float factor = static_cast<float>(left.scheme.scale) *
                       static_cast<float>(right.scheme.scale) / static_cast<float>(output.scale);
  return make_quantized(
      context, integers_at(left.steps() * right.steps() * factor, scheme, form.relu), scheme, a);
}

// Moves the zero point, and where that would leave the dtype's range, widens the scale instead.
absl::StatusOr<Tensor> add_number(Context& context, const Quantized& x, double number, bool relu) {
  const auto [lowest, highest] = range_of(x.scheme.dtype);
  const double steps = std::nearbyint(number / x.scheme.scale);
  SCONCE_REQUIRE(std::isfinite(steps), number, " cannot be added to a quantized tensor");
  const double zero_point = static_cast<double>(x.scheme.zero_point) - steps;
  const double kept = std::clamp<double>(zero_point, lowest, highest);
  const double widening = 1 + std::abs(zero_point - kept) / static_cast<double>(highest - lowest);
  const Scheme scheme = x.scheme.with(x.scheme.scale * widening, static_cast<int64_t>(kept));
  return make_quantized(context, integers_at((x.steps() + steps) * (1 / widening), scheme, relu),
                        scheme, x.integers);
}

// Only changes the scale, and for a negative number mirrors the integers.
absl::StatusOr<Tensor> multiply_by_number(Context& context, const Quantized& x, double number,
                                          bool relu) {
  const auto [lowest, highest] = range_of(x.scheme.dtype);
  const int sign = number > 0 ? 1 : number < 0 ? -1 : 0;
  const auto mirrored =
      static_cast<int64_t>(static_cast<uint64_t>(lowest + highest) - x.scheme.zero_point);
  const Scheme scheme = sign == 0 ? x.scheme.with(1, 0)
                                  : x.scheme.with(x.scheme.scale * std::abs(number),
                                                  sign > 0 ? x.scheme.zero_point : mirrored);
  return make_quantized(context, integers_at(x.steps() * sign, scheme, relu), scheme, x.integers);
}

absl::StatusOr<Tensor> combine_with_number(Context& context, Form form, const Tensor& a, double b) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized x, take_apart(context, a));
  return (form.operation == Operation::kAdd ? add_number : multiply_by_number)(context, x, b,
                                                                               form.relu);
}

absl::StatusOr<Tensor> written_to(Context& context, const Tensor& out,
                                  const absl::StatusOr<Tensor>& result) {
  SCONCE_RETURN_IF_ERROR(result.status());
  SCONCE_RETURN_IF_ERROR(assign_quantized(context, out, *result));
  return out;
}

template <Operation kOperation, bool kRelu>
struct Binary {
  static constexpr Form kForm = {kOperation, kRelu};

  static absl::StatusOr<Tensor> tensors(Context& context, const AnyTensor& a, const AnyTensor& b,
                                        double scale, int64_t zero_point) {
    return combine(context, kForm, a, b, {scale, zero_point});
  }
  static absl::StatusOr<Tensor> tensors_into(Context& context, const AnyTensor& a,
                                             const AnyTensor& b, const AnyTensor& out) {
    SCONCE_ASSIGN_OR_RETURN(const Quantized model, take_apart(context, out));
    return written_to(context, out, combine(context, kForm, a, b, model.scheme));
  }
  static absl::StatusOr<Tensor> number(Context& context, const AnyTensor& a, double b) {
    return combine_with_number(context, kForm, a, b);
  }
  static absl::StatusOr<Tensor> number_first(Context& context, double b, const AnyTensor& a) {
    return combine_with_number(context, kForm, a, b);
  }
  static absl::StatusOr<Tensor> number_into(Context& context, const AnyTensor& a, double b,
                                            const AnyTensor& out) {
    return written_to(context, out, combine_with_number(context, kForm, a, b));
  }
};

using Add = Binary<Operation::kAdd, false>;
using AddRelu = Binary<Operation::kAdd, true>;
using Multiply = Binary<Operation::kMultiply, false>;
using MultiplyRelu = Binary<Operation::kMultiply, true>;

// As in PyTorch, the product itself is taken in float32.
absl::StatusOr<Tensor> matmul(Context& context, const AnyTensor& a, const AnyTensor& b,
                              double scale, int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor left, dequantize(context, a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor right, dequantize(context, b));
  SCONCE_ASSIGN_OR_RETURN(const Tensor product, prim::matmul(context, left, right));
  return quantize(context, product, {{scale, zero_point}, a.dtype()});
}

absl::StatusOr<Tensor> concatenate(Context& context, const ir::List& list, int64_t dim,
                                   std::optional<double> scale, std::optional<int64_t> zero_point,
                                   bool relu) {
  SCONCE_REQUIRE(!list.items.empty(), "it needs at least one tensor");
  SCONCE_ASSIGN_OR_RETURN(const Quantized first, take_apart(context, list.items[0].as_tensor()));
  const Scheme scheme = first.scheme.with(scale.value_or(first.scheme.scale),
                                          zero_point.value_or(first.scheme.zero_point));
  std::vector<Tensor> parts;
  for (const Value& item : list.items) {
    SCONCE_ASSIGN_OR_RETURN(parts.emplace_back(),
                            requantized_integers(context, item.as_tensor(), scheme));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor joined, prim::cat(context, parts, dim));
  if (!relu) return put_together(context, joined, scheme);
  return make_quantized(context, integers_at(Quantized{joined, scheme}.steps(), scheme, true),
                        scheme, joined);
}

template <bool kRelu>
absl::StatusOr<Tensor> cat(Context& context, ir::List& list, int64_t dim,
                           const std::optional<double>& scale,
                           const std::optional<int64_t>& zero_point) {
  return concatenate(context, list, dim, scale, zero_point, kRelu);
}

template <bool kRelu>
absl::StatusOr<Tensor> cat_into(Context& context, ir::List& list, int64_t dim,
                                const AnyTensor& out) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized model, take_apart(context, out));
  return written_to(
      context, out,
      concatenate(context, list, dim, model.scheme.scale, model.scheme.zero_point, kRelu));
}

// clang-format off
#define SCONCE_DEFINE_BINARY(Functions, name, relu)                                               \
  define_op<Functions::tensors>(                                                                  \
      "quantized::" name relu "(Tensor qa, Tensor qb, float scale, int zero_point) -> Tensor"),   \
  define_op<Functions::tensors_into>(                                                             \
      "quantized::" name relu ".out(Tensor qa, Tensor qb, Tensor(a!) out) -> Tensor(a!)"),        \
  define_op<Functions::number>("quantized::" name relu ".Scalar(Tensor qa, Scalar b) -> Tensor"), \
  define_op<Functions::number_first>(                                                             \
      "quantized::" name relu ".Scalar2(Scalar b, Tensor qa) -> Tensor"),                         \
  define_op<Functions::number_into>(                                                              \
      "quantized::" name relu ".Scalar_out(Tensor qa, Scalar b, Tensor(a!) out) -> Tensor(a!)"),  \
  define_alias("quantized::" name relu "_out", "quantized::" name relu),                          \
  define_alias("quantized::" name "_scalar" relu, "quantized::" name relu),                       \
  define_op<Functions::number_into>(                                                              \
      "quantized::" name "_scalar" relu "_out(Tensor qa, Scalar b, Tensor(a!) out) -> Tensor(a!)")
// clang-format on

constexpr OpDef kOps[] = {
    SCONCE_DEFINE_BINARY(Add, "add", ""),
    SCONCE_DEFINE_BINARY(AddRelu, "add", "_relu"),
    SCONCE_DEFINE_BINARY(Multiply, "mul", ""),
    SCONCE_DEFINE_BINARY(MultiplyRelu, "mul", "_relu"),
    define_op<matmul>(
        "quantized::matmul(Tensor qa, Tensor qb, float scale, int zero_point) -> Tensor"),
    define_op<cat<false>>(
        "quantized::cat(Tensor[] qx, int dim, float? scale, int? zero_point) -> Tensor"),
    define_op<cat<true>>(
        "quantized::cat_relu(Tensor[] qx, int dim, float? scale, int? zero_point) -> Tensor"),
    define_op<cat_into<false>>(
        "quantized::cat_out(Tensor[] qx, int dim, Tensor(a!) out) -> Tensor(a!)"),
    define_op<cat_into<true>>(
        "quantized::cat_relu_out(Tensor[] qx, int dim, Tensor(a!) out) -> Tensor(a!)"),
};

}  // namespace

OpDefs quantized_arithmetic_ops() { return kOps; }

}  // namespace sconce::ops
