#include "sconce/devices/prim/random.h"

#include <numbers>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

RandomState& state_of(const Context& context) {
  static RandomState shared;
  return context.random != nullptr ? *context.random : shared;
}

absl::StatusOr<Tensor> draw(Context& context, Random random, Tensors inputs, Ints sizes,
                            DType dtype, Device device) {
  SCONCE_REQUIRE(has_arithmetic(dtype) && !is_quantized(dtype), "random numbers cannot be ", dtype);
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty(context, sizes, dtype, device));
  SCONCE_ASSIGN_OR_RETURN(const Tensor parts,
                          is_complex(dtype) ? view_as_real(context, result) : result);
  RandomState& state = state_of(context);
  random.seed = state.seed.load();
  random.position = state.position.fetch_add(parts.numel());
  SCONCE_RETURN_IF_ERROR(launch(context, random, inputs, {&parts, 1}));
  return result;
}

absl::Status check_continuous(DType dtype) {
  SCONCE_REQUIRE(is_floating(dtype) || is_complex(dtype),
                 "this distribution needs a floating dtype, not ", dtype);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tensor> random_uniform(Context& context, Ints sizes, DType dtype, Device device) {
  SCONCE_RETURN_IF_ERROR(check_continuous(dtype));
  return draw(context, {Distribution::kUniform}, {}, sizes, dtype, device);
}

absl::StatusOr<Tensor> random_normal(Context& context, Ints sizes, DType dtype, Device device) {
  SCONCE_RETURN_IF_ERROR(check_continuous(dtype));
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          draw(context, {Distribution::kNormal}, {}, sizes, dtype, device));
  if (!is_complex(dtype)) return result;
  return evaluate(context, Expr(result) / std::numbers::sqrt2);
}

absl::StatusOr<Tensor> random_integers(Context& context, Ints sizes, int64_t low, int64_t high,
                                       DType dtype, Device device) {
  SCONCE_REQUIRE(low <= high, "there is no integer from ", low, " to ", high);
  SCONCE_REQUIRE(!is_complex(dtype), "random integers cannot be ", dtype);
  const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
  return draw(context, {Distribution::kInteger, low, count}, {}, sizes, dtype, device);
}

absl::StatusOr<Tensor> random_sample(Context& context, Distribution distribution,
                                     Tensors parameters) {
  const Tensor& first = parameters.front();
  SCONCE_REQUIRE(is_floating(first.dtype()), "the parameters must be floating, not ",
                 first.dtype());
  Shape sizes;
  for (const Tensor& parameter : parameters) {
    SCONCE_ASSIGN_OR_RETURN(sizes, broadcast_shapes(sizes, parameter.sizes()));
  }
  std::vector<Tensor> inputs(parameters.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(inputs[i], empty(context, sizes, DType::kFloat64, first.device()));
    SCONCE_RETURN_IF_ERROR(copy(context, inputs[i], parameters[i]));
  }
  return draw(context, {distribution}, inputs, sizes, first.dtype(), first.device());
}

void seed_random(Context& context, uint64_t seed) {
  RandomState& state = state_of(context);
  state.seed = seed;
  state.position = 0;
}

}  // namespace sconce::prim
