#include "sconce/runtime/ops/table/operator.h"

#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"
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

// The function has turned its arguments down. Sparse and quantized tensors get a second chance.
absl::Status run_override(const Operator& op, ops::Call call) {
  call.plain = op.function;
  call.destination = nullptr;
  absl::Status status = ops::wrong_arguments();
  if (op.for_sparse != nullptr && has_tensor(call, [](const Tensor& t) { return t.is_sparse(); })) {
    status = op.for_sparse(call);
  } else if (op.for_quantized != nullptr &&
             has_tensor(call, [](const Tensor& t) { return is_quantized(t.dtype()); })) {
    status = op.for_quantized(call);
  }
  if (!ops::is_wrong_arguments(status)) return status;
  std::vector<std::string> shown;
  for (const Value* argument : call.arguments) shown.push_back(to_string(*argument).substr(0, 80));
  return invalid_argument("it does not take the arguments (", join(shown, ", "), ")");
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
  SCONCE_ASSIGN_OR_RETURN(const Value result, op.custom(arguments));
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

// PyTorch names out= parameters after the results, except for these.
std::string out_name(const Operator& base, size_t i) {
  if (base.results.size() == 1) return "out";
  if (base.name == "aten::max" || base.name == "aten::min") {
    return i == 0 ? base.name.substr(6) : base.name == "aten::max" ? "max_values" : "min_indices";
  }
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
