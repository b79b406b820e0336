#include "sconce/runtime/prepared/changing_numbers.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::internal {
namespace {

using prim::Expr;

bool is_real(const Value& value) { return value.is_float() || value.is_int(); }
DType dtype_of(const Value& number) { return number.is_float() ? DType::kFloat64 : DType::kInt64; }

// The language's operators on numbers that cannot fail, as formulas.
std::optional<Expr> formula_of(std::string_view name, const Expr& x) {
  if (name == "aten::Float") return x;
  if (name == "aten::neg") return -x;
  if (name == "prim::abs" || name == "aten::fabs") return abs(x);
  if (name == "aten::sqrt") return sqrt(x);
  if (name == "aten::exp") return exp(x);
  if (name == "aten::log") return log(x);
  if (name == "aten::sin") return sin(x);
  if (name == "aten::cos") return cos(x);
  if (name == "aten::tanh") return tanh(x);
  return std::nullopt;
}

// `given` has None for each of the two that is no constant.
std::optional<Expr> formula_of(std::string_view name, const Expr& a, const Expr& b,
                               absl::Span<const Value> given, bool is_whole) {
  const auto is_positive = [&](size_t i) {
    return is_real(given[i]) && given[i].as_scalar().to_double() > 0;
  };
  if (name == "aten::add") return a + b;
  if (name == "aten::sub") return a - b;
  if (name == "aten::mul") return a * b;
  if (name == "aten::div") return a / b;
  if (name == "prim::min") return where(a < b, a, b);
  if (name == "prim::max") return where(b < a, a, b);
  if (name == "aten::pow" && !is_whole && (is_positive(0) || is_positive(1))) return pow(a, b);
  if (name == "aten::remainder" && is_positive(1))
    return is_whole ? remainder(a, b) : fmod(b + fmod(a, b), b);
  return std::nullopt;
}

absl::Status run_with(const Operator& op, ops::Call call, const std::vector<Value>& arguments) {
  std::vector<const Value*> pointers;
  pointers.reserve(arguments.size());
  for (const Value& argument : arguments) pointers.push_back(&argument);
  call.arguments = pointers;
  return op.run(call);
}

}  // namespace

const ChangingNumbers::StandIn* ChangingNumbers::find(const Value& value) const {
  const auto found = value.is_tensor() ? stand_ins_.find(value.identity()) : stand_ins_.end();
  return found == stand_ins_.end() ? nullptr : &found->second;
}

Value ChangingNumbers::add(StandIn stand_in) {
  Value value = stand_in.tensor;
  stand_ins_.emplace(value.identity(), std::move(stand_in));
  return value;
}

absl::Status ChangingNumbers::vary(Value& number,
                                   absl::FunctionRef<int(const Tensor&)> add_variable) {
  if (!is_real(number)) return absl::OkStatus();
  const RuntimeScope unwatched;
  SCONCE_ASSIGN_OR_RETURN(Tensor holder, Tensor::full({}, number.as_scalar(), dtype_of(number)));
  const int variable = add_variable(holder);
  if (variable >= 0) number = add({std::move(holder), number, {variable}});
  return absl::OkStatus();
}

absl::Status ChangingNumbers::vary_argument(size_t index, Value& argument) {
  return vary(argument,
              [&](const Tensor& holder) { return recorder_.vary_argument(index, holder); });
}

absl::Status ChangingNumbers::after_read(const Value& object, int slot, Value& value) {
  const plans::SlotKey key(object.identity(), slot);
  if (!object.as_object()->type->is_module || !is_real(value)) return absl::OkStatus();
  const auto [known, is_new] = attributes_.try_emplace(key, value);
  if (is_new && (value.is_float() || counters_.contains(key))) {
    SCONCE_RETURN_IF_ERROR(vary(known->second, [&](const Tensor& holder) {
      return recorder_.vary_attribute(object, slot, holder);
    }));
  }
  value = known->second;
  return absl::OkStatus();
}

void ChangingNumbers::after_write(const Value& object, int slot) {
  Value& value = object.as_object()->slots[slot];
  if (!object.as_object()->type->is_module) {  // An operator may look into such an object.
    fix(value);
    return recorder_.on_set(object, slot, value);
  }
  const StandIn* stand_in = find(value);
  if (stand_in == nullptr && !is_real(value)) return;
  counters_.emplace(object.identity(), slot);
  attributes_[{object.identity(), slot}] = value;
  if (stand_in == nullptr) return;
  recorder_.on_set(object, slot, value, /*is_number=*/true);
  value = stand_in->number;
}

void ChangingNumbers::fix(Value& value) {
  const StandIn* stand_in = find(value);
  if (stand_in == nullptr) return;
  for (const int source : stand_in->sources) recorder_.fix_number(source);
  value = stand_in->number;
}

// The call has run on the numbers themselves. This gives its result a stand-in, or fixes them.
absl::Status ChangingNumbers::trace_arithmetic(const Operator& op, const ops::Call& call) {
  Value& result = call.results[0];
  std::vector<Expr> operands;
  std::vector<Value> constants;
  std::set<int> sources;
  for (const Value* argument : call.arguments) {
    const StandIn* stand_in = find(*argument);
    operands.push_back(stand_in == nullptr ? Expr(argument->as_scalar()) : Expr(stand_in->tensor));
    constants.push_back(stand_in == nullptr ? *argument : Value());
    if (stand_in != nullptr) sources.insert(stand_in->sources.begin(), stand_in->sources.end());
  }
  std::optional<Expr> formula;
  if (is_real(result) && operands.size() == 1) formula = formula_of(op.name, operands[0]);
  if (is_real(result) && operands.size() == 2)
    formula = formula_of(op.name, operands[0], operands[1], constants, result.is_int());
  if (!formula) {
    for (const int source : sources) recorder_.fix_number(source);
    return absl::OkStatus();
  }
  const DType dtype = dtype_of(result);
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor,
                          prim::evaluate(call.context, formula->computed_in(dtype).to(dtype)));
  result = add({std::move(tensor), result, std::move(sources)});
  return absl::OkStatus();
}

// The dtype to which the operator would round a number, if it is that of all its tensors but masks.
std::optional<DType> ChangingNumbers::operand_dtype(const ops::Call& call) const {
  std::set<DType> dtypes;
  bool has_float = false;
  for (const Value* argument : call.arguments) {
    const StandIn* stand_in = find(*argument);
    has_float |= (stand_in == nullptr ? *argument : stand_in->number).is_float();
    if (stand_in == nullptr && argument->is_tensor()) dtypes.insert(argument->as_tensor().dtype());
  }
  dtypes.erase(DType::kBool);
  if (dtypes.size() != 1) return std::nullopt;
  const DType dtype = *dtypes.begin();
  const bool fits = dtype == DType::kFloat32 || dtype == DType::kFloat64 ||
                    (dtype == DType::kInt64 && !has_float);
  return fits ? std::optional(dtype) : std::nullopt;
}

absl::Status ChangingNumbers::run(const Operator& op, const ops::Call& call) {
  const auto stands_in = [this](const Value* argument) { return find(*argument) != nullptr; };
  if (std::ranges::none_of(call.arguments, stands_in)) return op.run(call);
  std::vector<Value> arguments;
  for (const Value* argument : call.arguments)
    arguments.push_back(stands_in(argument) ? find(*argument)->number : *argument);
  if (op.results.size() == 1 && std::ranges::all_of(arguments, is_real)) {
    SCONCE_RETURN_IF_ERROR(run_with(op, call, arguments));
    return trace_arithmetic(op, call);
  }
  const std::optional<DType> dtype = operand_dtype(call);
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = *call.arguments[i];
    if (dtype && stands_in(&arguments[i]) && i < op.parameters.size() &&
        op.parameters[i].is_operand) {
      // Always a new tensor, since the operator may give it back.
      SCONCE_ASSIGN_OR_RETURN(
          arguments[i], prim::evaluate(call.context, Expr(arguments[i].as_tensor()).to(*dtype)));
    }
    fix(arguments[i]);
  }
  return run_with(op, call, arguments);
}

}  // namespace sconce::internal
