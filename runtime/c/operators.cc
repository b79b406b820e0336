// The C API's single operators, and the settings that govern operators everywhere.
#include <climits>

#include "sconce/devices/prim/default_dtype.h"
#include "sconce/ir/graph.h"
#include "sconce/runtime/c/handles.h"
#include "sconce/runtime/c/profile.h"
#include "sconce/runtime/interpreter/autocast.h"
#include "sconce/runtime/ops/table/operator_call.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce::c {
namespace {

absl::Status run_as_thread_asks(const internal::Operator& op, const ops::Call& call) {
  internal::Profiler* const profiler = thread_profiler();
  if (profiler != nullptr) profiler->begin({op.name});
  const auto run = [&op](const ops::Call& made) { return op.run(made); };
  const absl::Status status = internal::thread_autocast().empty()
                                  ? run(call)
                                  : internal::run_with_autocast(ir::Code(), {}, op, call, run);
  if (profiler != nullptr) profiler->end();
  return status;
}

absl::StatusOr<DType> read_floating_dtype(SconceDType code) {
  const std::optional<DType> dtype = dtype_from_code(code);
  SCONCE_REQUIRE(dtype && is_floating(*dtype) && element_size(*dtype) > 1,
                 "the dtype must be float16, bfloat16, float32 or float64");
  return *dtype;
}

}  // namespace

extern "C" {

SconceStatus* sconce_operator_run(const char* name, const SconceValue* const* arguments,
                                  size_t count, const SconceValue* keywords, SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(name);
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> positional, read_values(arguments, count));
    SCONCE_ASSIGN_OR_RETURN(const KeywordArguments named, read_keywords(keywords));
    return internal::call_operator(name, positional, named, run_as_thread_asks);
  });
}

bool sconce_operator_exists(const char* name) {
  return name != nullptr && !internal::OperatorTable::instance().overloads(name, INT_MAX).empty();
}

SconceDType sconce_default_dtype() { return static_cast<SconceDType>(default_dtype().load()); }

SconceStatus* sconce_set_default_dtype(SconceDType dtype) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(default_dtype(), read_floating_dtype(dtype));
    return absl::OkStatus();
  });
}

SconceStatus* sconce_set_autocast(const char* device_type, SconceDType dtype) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(device_type);
    if (dtype == -1) {
      internal::thread_autocast().erase(device_type);
      return absl::OkStatus();
    }
    SCONCE_ASSIGN_OR_RETURN(const DType narrow, read_floating_dtype(dtype));
    internal::thread_autocast()[device_type] = narrow;
    return absl::OkStatus();
  });
}

}  // extern "C"

}  // namespace sconce::c
