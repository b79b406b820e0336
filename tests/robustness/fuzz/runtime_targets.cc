#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "sconce/devices/support/host_access.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/load/deadline.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/tests/robustness/fuzz/arguments.h"
#include "sconce/tests/robustness/fuzz/targets.h"

namespace sconce::test {
namespace {

constexpr uint64_t kMemory = uint64_t{16} << 20;

class BareContext final : public ops::CallContext {
 public:
  BareContext() { random = &random_; }

  absl::StatusOr<Value> call_method(const Value&, std::string_view name,
                                    absl::Span<const Value>) override {
    return not_found(name);
  }
  bool has_method(const Value&, std::string_view) const override { return false; }
  void print(std::string_view) override {}
  void warn(std::string_view) override {}

 private:
  RandomState random_;
};

// A view that leaves its storage would otherwise show only when something read it.
void check_views(const Value& value) {
  for (const Value& item : value.items()) check_views(item);
  const Tensor& x = value.as_tensor();
  if (!x.defined() || x.is_sparse()) return;
  const absl::Status status =
      Tensor::view_of(x.storage(), x.dtype(), x.sizes(), x.strides(), x.storage_offset()).status();
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

}  // namespace

absl::Status fuzz_run(std::string_view input, double seconds) {
  constexpr int kCallsUntilPlanned = 3;
  const std::string file = file_of(input);
  const LoadOptions options = {.devices = {.device = Device::cpu()},
                               .threads = 1,
                               .max_memory = kMemory,
                               .timeout = std::chrono::duration<double>(seconds)};
  SCONCE_ASSIGN_OR_RETURN(const Module module,
                          jit_load(view_memory(file.data(), file.size()), options));
  bool has_run = false;
  for (const Shape& sizes : {Shape{2, 8, 6, 7}, Shape{2, 3}, Shape{2}}) {
    for (const std::string& method : module.method_names()) {
      for (int i = 0; i < kCallsUntilPlanned; ++i) {
        SCONCE_ASSIGN_OR_RETURN(const Tensor x, Tensor::full(sizes, 0.5));
        if (!module.run_method(method, {x}).ok()) break;
        has_run = true;
      }
    }
  }
  SCONCE_ASSIGN_OR_RETURN(const Module copy, module.clone());
  std::ostringstream saved;
  SCONCE_RETURN_IF_ERROR(copy.save(saved));
  return has_run ? absl::OkStatus() : failed_precondition("no method ran");
}

absl::StatusOr<Value> fuzz_operator(std::string_view input, double seconds) {
  const std::string_view name = input.substr(0, input.find('\n'));
  const std::vector<const ir::Schema*> overloads =
      internal::OperatorTable::instance().overloads(name, 1);
  if (overloads.empty()) return not_found(name);
  ArgumentMaker maker(input.substr(std::min(input.size(), name.size() + 1)));
  const auto& op =
      static_cast<const internal::Operator&>(*overloads[maker.below(overloads.size())]);
  std::vector<Value> arguments;
  for (const ir::Parameter& parameter : op.parameters) arguments.push_back(maker.make(parameter));
  if (std::getenv("SCONCE_FUZZ_VERBOSE") != nullptr) {
    std::fprintf(stderr, "%s\n", concat(signature(op), "\n", Value::tuple(arguments)).c_str());
  }
  std::vector<const Value*> pointers(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = &arguments[i];

  const RuntimeScope scope;
  const auto budget = std::make_shared<MemoryBudget>(kMemory);
  const MemoryBudget::Scope charged(budget.get());
  const LoadOptions options = {.timeout = std::chrono::duration<double>(seconds)};
  const internal::Deadline deadline(options);
  const internal::DeadlineScope limited(deadline);
  BareContext context;
  std::vector<Value> results(op.results.size());
  const absl::Status status = op.run({context, pointers, results.data()});
  const Value reached = Value::tuple({Value::tuple(results), Value::tuple(arguments)});
  check_views(reached);
  SCONCE_RETURN_IF_ERROR(status);
  return reached;
}

}  // namespace sconce::test
