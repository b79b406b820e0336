#include "sconce/devices/prim/random.h"

#include <numbers>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/generator.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

RandomState& state_of(const Context& context) {
  static RandomState shared;
  return context.random != nullptr ? *context.random : shared;
}

Generator* seeded_generator() {
  Generator* generator = Generator::current();
  return generator != nullptr && generator->is_seeded() ? generator : nullptr;
}

enum class HostDraw : uint8_t { kUniform, kNormal, kInteger, kNormalForStrided, kPermutation };

absl::Status run_host_draw(Context& context, const Launch& launch) {
  const int64_t* arguments = launch.as<HostRoutine>()->ints;
  const auto kind = static_cast<HostDraw>(arguments[0]);
  Generator& generator = *Generator::current();
  const Tensor& out = launch.outputs[0];
  if (kind == HostDraw::kUniform) {
    generator.fill_uniform(out);
  } else if (kind == HostDraw::kInteger) {
    generator.fill_integers(out, arguments[1], arguments[2]);
  } else if (kind == HostDraw::kPermutation) {
    generator.fill_permutation(out);
  } else {
    generator.fill_normal(out, kind == HostDraw::kNormal);
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> draw_on_host(Context& context, HostDraw kind, const Random& random,
                                    Ints sizes, DType dtype, Device device) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor result,
                          empty(context, sizes, dtype, device.is_meta() ? device : Device::cpu()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor parts,
                          is_complex(dtype) ? view_as_real(context, result) : result);
  const HostRoutine routine = {
      "seeded draw",
      run_host_draw,
      {static_cast<int64_t>(kind), random.low, static_cast<int64_t>(random.count)}};
  SCONCE_RETURN_IF_ERROR(launch(context, routine, {}, {&parts, 1}));
  return to_device(context, result, device);
}

absl::StatusOr<Tensor> draw(Context& context, Random random, Tensors inputs, Ints sizes,
                            DType dtype, Device device, bool is_for_strided = false) {
  SCONCE_REQUIRE(has_arithmetic(dtype) && !is_quantized(dtype), "random numbers cannot be ", dtype);
  Generator* const generator = seeded_generator();
  if (generator != nullptr && inputs.empty()) {
    const HostDraw kind = random.distribution == Distribution::kUniform   ? HostDraw::kUniform
                          : random.distribution == Distribution::kInteger ? HostDraw::kInteger
                          : is_for_strided ? HostDraw::kNormalForStrided
                                           : HostDraw::kNormal;
    return draw_on_host(context, kind, random, sizes, dtype, device);
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty(context, sizes, dtype, device));
  SCONCE_ASSIGN_OR_RETURN(const Tensor parts,
                          is_complex(dtype) ? view_as_real(context, result) : result);
  RandomState& state = state_of(context);
  random.seed = generator != nullptr ? generator->draw_word() : state.seed.load();
  random.position = generator != nullptr ? 0 : state.position.fetch_add(parts.numel());
  SCONCE_RETURN_IF_ERROR(launch(context, random, inputs, {&parts, 1}));
  return result;
}

absl::Status check_continuous(DType dtype) {
  SCONCE_REQUIRE(is_floating(dtype) || is_complex(dtype),
                 "this distribution needs a floating dtype, not ", dtype);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> draw_normal(Context& context, Ints sizes, DType dtype, Device device,
                                   bool is_for_strided) {
  SCONCE_RETURN_IF_ERROR(check_continuous(dtype));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, draw(context, {Distribution::kNormal}, {}, sizes, dtype,
                                              device, is_for_strided));
  if (!is_complex(dtype)) return result;
  return evaluate(context, Expr(result) / std::numbers::sqrt2);
}

}  // namespace

absl::StatusOr<Tensor> random_uniform(Context& context, Ints sizes, DType dtype, Device device) {
  SCONCE_RETURN_IF_ERROR(check_continuous(dtype));
  return draw(context, {Distribution::kUniform}, {}, sizes, dtype, device);
}

absl::StatusOr<Tensor> random_normal(Context& context, Ints sizes, DType dtype, Device device) {
  return draw_normal(context, sizes, dtype, device, false);
}

absl::StatusOr<Tensor> random_normal_for_strided(Context& context, Ints sizes, DType dtype,
                                                 Device device) {
  return draw_normal(context, sizes, dtype, device, true);
}

absl::StatusOr<Tensor> seeded_permutation(Context& context, int64_t count, Device device) {
  if (seeded_generator() == nullptr) return Tensor();
  return draw_on_host(context, HostDraw::kPermutation, {}, {count}, DType::kInt64, device);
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
