#include "sconce/runtime/operator_call.h"

#include <climits>

#include "sconce/ir/typing.h"
#include "sconce/runtime/operator_table.h"

namespace sconce::internal {
namespace {

class ProgramlessContext final : public ops::CallContext {
 public:
  absl::StatusOr<Value> call_method(const Value& object, std::string_view name,
                                    absl::Span<const Value> arguments) override {
    return failed_precondition("there is no program that has the method ", name);
  }
  bool has_method(const Value& object, std::string_view name) const override { return false; }
  void print(std::string_view line) override {}
  void warn(std::string_view message) override {}
};

// One for each parameter, or nothing if the arguments do not fit.
std::optional<std::vector<const Value*>> match(const ir::Schema& schema,
                                               absl::Span<const Value> arguments) {
  if (arguments.size() > schema.parameters.size()) return std::nullopt;
  std::vector<const Value*> matched;
  for (const ir::Parameter& parameter : schema.parameters) {
    const size_t at = matched.size();
    if (at < arguments.size() ? !ir::is_instance(arguments[at], *parameter.type)
                              : !parameter.default_value) {
      return std::nullopt;
    }
    matched.push_back(at < arguments.size() ? &arguments[at] : &*parameter.default_value);
  }
  return matched;
}

}  // namespace

absl::StatusOr<Value> call_operator(std::string_view name, absl::Span<const Value> arguments) {
  for (const ir::Schema* schema : OperatorTable::instance().overloads(name, INT_MAX)) {
    const std::optional<std::vector<const Value*>> matched = match(*schema, arguments);
    if (!matched) continue;
    ProgramlessContext context;
    std::vector<Value> results(schema->results.size());
    const absl::Status status =
        static_cast<const Operator*>(schema)->run({context, *matched, results.data()});
    if (!status.ok()) return annotate(status, concat(name, ": "));
    return results.size() == 1 ? results[0] : Value::tuple(std::move(results));
  }
  return not_found("no overload of ", name, " takes ",
                   Value::tuple({arguments.begin(), arguments.end()}));
}

}  // namespace sconce::internal
