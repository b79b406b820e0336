#include "sconce/runtime/ops/table/operator.h"

#include <algorithm>
#include <array>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"
#include "sconce/runtime/gradients/call_tape.h"
#include "sconce/runtime/ops/generator_value.h"
#include "sconce/runtime/ops/nested.h"
#include "sconce/runtime/ops/unbox.h"

namespace sconce::internal {
namespace {

using Variant = Operator::Variant;

bool is_tensor(const ir::Parameter& parameter) {
  return parameter.type->kind == ir::TypeKind::kTensor;
}

bool is_view(const Operator& op) { return op.parameters[0].is_aliased && op.results[0].is_aliased; }

bool has_tensor(const ops::Call& call, bool (*test)(const Tensor&)) {
  const auto passes = [test](const Value& v) { return v.is_tensor() && test(v.as_tensor()); };
  return std::any_of(call.arguments.begin(), call.arguments.end(), [&](const Value* argument) {
    return passes(*argument) ||
           std::any_of(argument->items().begin(), argument->items().end(), passes);
  });
}

// Whether what it gives at one position of a padded batch depends on no other position.
bool treats_positions_apart(const Operator& op, const ops::Call& call) {
  constexpr std::string_view kAnywhere =
      " abs add clone cos div elu exp gelu leaky_relu mish mul neg relu sigmoid silu sin sqrt sub "
      "tanh ";
  const std::string name = concat(' ', op.name.substr(op.name.find("::") + 2), ' ');
  if (kAnywhere.find(name) != std::string_view::npos) return true;
  const Tensor& x = call.arguments[0]->as_tensor();
  if (!x.defined() || !ops::is_nested(x) || ops::padding_of(x).dim() == x.dim()) return false;
  if (name == " layer_norm ")
    return std::ssize(call.arguments[1]->items()) <= x.dim() - ops::padding_of(x).dim();
  if (name != " softmax ") return name == " linear ";
  return call.arguments[1]->as_int() == -1 || call.arguments[1]->as_int() == x.dim() - 1;
}

absl::Status run_on_padded(const Operator& op, ops::Call call) {
  std::vector<Value> padded;
  padded.reserve(call.arguments.size());
  std::vector<const Value*> arguments;
  Tensor is_padding;
  for (const Value* argument : call.arguments) {
    const bool is_nested = argument->is_tensor() && ops::is_nested(argument->as_tensor());
    if (is_nested) is_padding = ops::padding_of(argument->as_tensor());
    arguments.push_back(is_nested ? &padded.emplace_back(ops::padded_values(argument->as_tensor()))
                                  : argument);
  }
  call.arguments = arguments;
  SCONCE_RETURN_IF_ERROR(op.function(call));
  if (!call.results[0].is_tensor()) return ops::wrong_arguments();
  SCONCE_ASSIGN_OR_RETURN(call.results[0], ops::nest(call.results[0].as_tensor(), is_padding));
  return absl::OkStatus();
}

// The function has turned its arguments down. Sparse, quantized and nested tensors get a second
// chance.
absl::Status run_override(const Operator& op, ops::Call call) {
  call.plain = op.function;
  call.destination = nullptr;
  absl::Status status = ops::wrong_arguments();
  if (op.for_sparse != nullptr && has_tensor(call, [](const Tensor& t) { return t.is_sparse(); })) {
    status = op.for_sparse(call);
  } else if (op.for_quantized != nullptr &&
             has_tensor(call, [](const Tensor& t) { return is_quantized(t.dtype()); })) {
    status = op.for_quantized(call);
  } else if (has_tensor(call, ops::is_nested) && treats_positions_apart(op, call)) {
    status = run_on_padded(op, call);
  }
  if (!ops::is_wrong_arguments(status)) return status;
  std::vector<std::string> shown;
  for (const Value* argument : call.arguments) shown.push_back(to_string(*argument).substr(0, 80));
  return invalid_argument("it does not take the arguments (", join(shown, ", "), ")");
}

absl::Status run_with_generator(const Operator& op, const ops::Call& call) {
  prim::Generator* generator = ops::generator_in(*call.arguments[op.generator_at]);
  if (generator == nullptr) return ops::wrong_arguments();
  const prim::Generator::Scope drawn_from(generator);
  return op.function(call);
}

absl::Status run_custom(const Operator& op, const ops::Call& call) {
  std::vector<Value> arguments;
  for (const Value* argument : call.arguments) {
    const size_t at = arguments.size();
    if (argument->is_tensor()) {
      const Ref<Storage>& storage = argument->as_tensor().storage();
      storage->pin();
      if (at < op.parameters.size() && op.parameters[at].is_written) {
        SCONCE_RETURN_IF_ERROR(storage->make_writable());
      }
    }
    if (at < op.parameters.size() && !argument->is_bool()) {
      SCONCE_ASSIGN_OR_RETURN(arguments.emplace_back(),
                              ir::conform(*argument, op.parameters[at].type));
    } else {
      arguments.push_back(*argument);
    }
  }
  const bool outer_mode =
      std::exchange(gradients::thread_gradient_mode(), call.context.grad_enabled);
  const absl::StatusOr<Value> outcome = op.custom(arguments);
  gradients::thread_gradient_mode() = outer_mode;
  SCONCE_ASSIGN_OR_RETURN(const Value result, outcome);
  const size_t count = op.results.size();
  const absl::Span<const Value> results = count == 1 ? absl::MakeSpan(&result, 1) : result.items();
  SCONCE_REQUIRE(results.size() == count, "its function must return a tuple of ", count, " values");
  for (size_t i = 0; i < count; ++i) {
    absl::StatusOr<Value> checked = ir::conform(results[i], op.results[i].type);
    if (!checked.ok()) return annotate(checked.status(), "its function broke its schema: ");
    call.results[i] = *std::move(checked);
  }
  return absl::OkStatus();
}

absl::Status store(Context& context, const Tensor& into, const Value& computed) {
  const Tensor& result = computed.as_tensor();
  if (!result.defined() || result.is_same(into)) return absl::OkStatus();
  SCONCE_REQUIRE(can_cast(result.dtype(), into.dtype()) && result.sizes() == into.sizes() &&
                     result.layout() == into.layout(),
                 "the result ", result, " cannot be written into ", into);
  SCONCE_RETURN_IF_ERROR(prim::check_same_device(into, result));
  if (!into.is_sparse()) SCONCE_RETURN_IF_ERROR(prim::copy(context, into, result));
  if (into.is_sparse()) rebind(into, result);
  into.impl()->encoding = result.impl()->encoding;
  return absl::OkStatus();
}

absl::Status run_in_place(const Operator& op, ops::Call call) {
  if (!call.arguments[0]->is_tensor()) return ops::wrong_arguments();
  const Tensor& self = call.arguments[0]->as_tensor();
  call.destination = &self;
  SCONCE_RETURN_IF_ERROR(op.base->run(call));
  const Value result = std::exchange(call.results[0], self);
  if (!is_view(*op.base)) return store(call.context, self, result);
  rebind(self, result.as_tensor());
  if (op.base->name == "aten::detach") detach_in_place(self);
  return absl::OkStatus();
}

absl::Status run_out(const Operator& op, ops::Call call) {
  const absl::Span<const Value* const> outs = call.arguments.last(op.results.size());
  call.arguments.remove_suffix(outs.size());
  // A factory makes its result in the dtype and on the device of `out`, unless it is told others.
  const std::vector<ir::Parameter>& parameters = op.base->parameters;
  const auto is_device = [](const ir::Parameter& parameter) { return parameter.name == "device"; };
  std::vector<const Value*> arguments;
  Value place[2];
  if (outs[0]->is_tensor() && std::any_of(parameters.begin(), parameters.end(), is_device)) {
    arguments.assign(call.arguments.begin(), call.arguments.end());
    place[0] = static_cast<int64_t>(outs[0]->as_tensor().dtype());
    place[1] = outs[0]->as_tensor().device();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i]->is_none() && parameters[i].name == "dtype") arguments[i] = &place[0];
      if (arguments[i]->is_none() && is_device(parameters[i])) arguments[i] = &place[1];
    }
    call.arguments = arguments;
  }
  SCONCE_RETURN_IF_ERROR(op.base->run(call));
  for (size_t i = 0; i < outs.size(); ++i) {
    const Tensor& out = outs[i]->as_tensor();
    const Value result = std::exchange(call.results[i], *outs[i]);
    if (!out.defined() || !result.is_tensor()) return ops::wrong_arguments();
    const Ints sizes = result.as_tensor().sizes();
    if (out.sizes() != sizes) {  // It keeps its storage if that has room, as in PyTorch.
      absl::StatusOr<Tensor> resized = Tensor::view_of(
          out.storage(), out.dtype(), sizes, contiguous_strides(sizes), out.storage_offset());
      if (!resized.ok()) resized = prim::empty(call.context, sizes, out.dtype(), out.device());
      SCONCE_RETURN_IF_ERROR(resized.status());
      rebind(out, *resized);
    }
    SCONCE_RETURN_IF_ERROR(store(call.context, out, result));
  }
  return absl::OkStatus();
}

absl::Status run_copy(const Operator& op, const ops::Call& call) {
  SCONCE_RETURN_IF_ERROR(op.base->run(call));
  Value& result = call.results[0];
  for (Value& view :
       result.is_list() ? absl::MakeSpan(result.as_list()->items) : absl::MakeSpan(&result, 1)) {
    SCONCE_ASSIGN_OR_RETURN(view,
                            prim::clone(call.context, view.as_tensor(), MemoryFormat::kContiguous));
  }
  return absl::OkStatus();
}

ir::Parameter written_tensor(std::string name) {
  return {.name = std::move(name),
          .type = ir::simple_type(ir::TypeKind::kTensor),
          .is_aliased = true,
          .is_written = true};
}

// PyTorch names out= parameters after the results, except for operators whose names start so. The
// last that fits counts.
constexpr std::pair<std::string_view, std::array<std::string_view, 4>> kOutNames[] = {
    {"max", {"max", "max_values"}},
    {"min", {"min", "min_indices"}},
    {"linalg_eigh", {"eigvals", "eigvecs"}},
    {"triangular_solve", {"X", "M"}},
    {"adaptive_max_pool", {"out", "indices"}},
    {"max_pool", {"out", "indices"}},
    {"fractional_max_pool", {"output", "indices"}},
    {"native_batch_norm", {"out", "save_mean", "save_invstd"}},
    {"_native_batch_norm_legit", {"out", "save_mean", "save_invstd"}},
    {"_batch_norm_with_update", {"out", "save_mean", "save_invstd", "reserve"}},
    {"fake_quantize_per", {"out0", "out1"}},
    {"_fake_quantize_per", {"out0", "out1"}},
    {"_fused_moving_avg_obs_fq_helper", {"out0", "out1"}},
};

std::string out_name(const Operator& base, size_t i) {
  const std::string_view name = std::string_view(base.name).substr(base.name.find("::") + 2);
  if (base.results.size() == 1)
    return name.ends_with("_backward") || name == "_softmax_backward_data" ? "grad_input" : "out";
  const std::pair<std::string_view, std::array<std::string_view, 4>>* found = nullptr;
  for (const auto& entry : kOutNames) {
    if (name.starts_with(entry.first) && !name.ends_with("_no_training")) found = &entry;
  }
  if (found != nullptr) return std::string(found->second[i]);
  return base.results[i].name.empty() ? concat("out", i) : base.results[i].name;
}

}  // namespace

absl::Status Operator::run(const ops::Call& call) const {
  switch (variant) {
    case Variant::kInPlace:
      return run_in_place(*this, call);
    case Variant::kOut:
      return run_out(*this, call);
    case Variant::kCopy:
      return run_copy(*this, call);
    case Variant::kDefined:
      break;
  }
  if (function == nullptr) return run_custom(*this, call);
  if (generator_at >= 0 && call.arguments[generator_at]->is_object()) [[unlikely]] {
    return run_with_generator(*this, call);
  }
  absl::Status status = function(call);
  if (status.ok() || !ops::is_wrong_arguments(status)) [[likely]] {
    return status;
  }
  return run_override(*this, call);
}

std::optional<Operator> derive(const Operator& base, Variant variant) {
  const auto is_written = [](const ir::Parameter& parameter) { return parameter.is_written; };
  if (base.parameters.empty() || base.results.empty() || base.is_variadic || base.custom ||
      std::any_of(base.parameters.begin(), base.parameters.end(), is_written)) {
    return std::nullopt;
  }
  const bool gives_tensors = std::all_of(base.results.begin(), base.results.end(), is_tensor);
  const bool takes_tensor = is_tensor(base.parameters[0]) || base.parameters[0].is_operand;
  Operator derived{static_cast<const ir::Schema&>(base)};
  derived.below_version = base.below_version;
  derived.sees = base.sees;
  derived.variant = variant;
  derived.base = &base;
  if (variant == Variant::kInPlace) {
    if (!gives_tensors || !takes_tensor || base.results.size() != 1) return std::nullopt;
    derived.name += "_";
    derived.parameters[0] = written_tensor(base.parameters[0].name);
    derived.results[0] = written_tensor("");
  } else if (variant == Variant::kCopy) {
    if (!takes_tensor || !is_view(base)) return std::nullopt;
    derived.name += "_copy";
    derived.parameters[0].is_aliased = derived.results[0].is_aliased = false;
  } else {
    if (!gives_tensors || is_view(base)) return std::nullopt;
    derived.overload += derived.overload.empty() ? "out" : "_out";
    for (size_t i = 0; i < base.results.size(); ++i) {
      derived.parameters.push_back(written_tensor(out_name(base, i)));
      derived.parameters.back().is_keyword_only = true;
    }
  }
  return derived;
}

}  // namespace sconce::internal
