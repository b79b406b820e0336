#include "sconce/runtime/ops/table/operator_call.h"

#include <chrono>
#include <climits>

#include "sconce/devices/prim/generator.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/ir/typing.h"
#include "sconce/runtime/gradients/call_tape.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce::internal {
namespace {

class ProgramlessContext final : public ops::CallContext {
 public:
  explicit ProgramlessContext(const Operator& op) {
    static RandomState shared = {
        static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count())};
    random = &shared;
    tape = &tape_;
    tape_.begin_operator(op.name);
    grad_enabled = gradients::thread_gradient_mode();
  }

  absl::StatusOr<Value> call_method(const Value& object, std::string_view name,
                                    absl::Span<const Value> arguments) override {
    return failed_precondition("there is no program that has the method ", name);
  }
  bool has_method(const Value& object, std::string_view name) const override { return false; }
  void print(std::string_view line) override {}
  void warn(std::string_view message) override {}

 private:
  gradients::CallTape tape_;
};

using Keywords = absl::Span<const std::pair<std::string, Value>>;

std::optional<Value> fit(const Value& value, const ir::Parameter& parameter, bool converts) {
  if (ir::is_instance(value, *parameter.type)) return value;
  if (!converts) return std::nullopt;
  if (value.is_bool() && ir::is_subtype(*ir::simple_type(ir::TypeKind::kNumber), *parameter.type)) {
    return value;
  }
  const bool repeats = parameter.list_size > 0 && value.is_number();
  const absl::StatusOr<Value> converted =
      ir::conform(repeats ? Value::list(std::vector(parameter.list_size, value)) : value,
                  parameter.type, ir::Conversions::kAsPython);
  return converted.ok() ? std::optional(*converted) : std::nullopt;
}

// One for each parameter, or nothing if the arguments do not fit.
std::optional<std::vector<Value>> match(const ir::Schema& schema, absl::Span<const Value> arguments,
                                        Keywords keywords, bool converts) {
  std::vector<Value> matched;
  size_t used = 0;
  for (const ir::Parameter& parameter : schema.parameters) {
    const Value* given = matched.size() < arguments.size() ? &arguments[matched.size()] : nullptr;
    for (const auto& [name, value] : keywords) {
      if (given == nullptr && name == parameter.name) given = &value;
    }
    used += given == nullptr ? 0 : 1;
    std::optional<Value> value =
        given == nullptr ? parameter.default_value : fit(*given, parameter, converts);
    if (!value) return std::nullopt;
    matched.push_back(*std::move(value));
  }
  if (used != arguments.size() + keywords.size()) return std::nullopt;
  return matched;
}

bool takes_positionally(const ir::Schema& schema, size_t count) {
  return count == 0 ||
         (count <= schema.parameters.size() && !schema.parameters[count - 1].is_keyword_only);
}

absl::StatusOr<Value> run(const Operator& op, absl::Span<const Value> arguments,
                          AroundOperator around) {
  std::vector<const Value*> pointers;
  for (const Value& argument : arguments) pointers.push_back(&argument);
  const RuntimeScope scope;
  const prim::Generator::Scope not_a_models(nullptr);
  ProgramlessContext context(op);
  std::vector<Value> results(op.results.size());
  const ops::Call call = {context, pointers, results.data()};
  SCONCE_RETURN_IF_ERROR(around == nullptr ? op.run(call) : around(op, call));
  return results.size() == 1 ? results[0] : Value::tuple(std::move(results));
}

}  // namespace

absl::StatusOr<Value> call_operator(std::string_view name, absl::Span<const Value> arguments,
                                    Keywords keywords, AroundOperator around) {
  const std::vector<const ir::Schema*> overloads =
      OperatorTable::instance().overloads(name, INT_MAX);
  if (overloads.empty()) return not_found("there is no operator named ", name);
  for (const auto& [is_python, converts] :
       {std::pair(true, false), {true, true}, {false, false}, {false, true}}) {
    for (const ir::Schema* schema : overloads) {
      if (takes_positionally(*schema, arguments.size()) != is_python) continue;
      const std::optional<std::vector<Value>> matched =
          match(*schema, arguments, keywords, converts);
      if (!matched) continue;
      absl::StatusOr<Value> result = run(*static_cast<const Operator*>(schema), *matched, around);
      if (!result.ok()) return annotate(result.status(), concat(name, ": "));
      return result;
    }
  }
  std::vector<std::string> shown;
  for (const Value& argument : arguments) shown.push_back(to_string(argument).substr(0, 80));
  for (const auto& [keyword, value] : keywords) {
    shown.push_back(concat(keyword, "=", to_string(value).substr(0, 80)));
  }
  std::string signatures;
  for (const ir::Schema* schema : overloads) signatures += "\n  " + ir::signature(*schema);
  return invalid_argument("no overload of ", name, " takes (", join(shown, ", "),
                          "). There are:", signatures);
}

}  // namespace sconce::internal
