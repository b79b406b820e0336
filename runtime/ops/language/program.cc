// Identity, enums, futures, exceptions, and the model's own output.
#include <chrono>

#include "sconce/devices/prim/copy.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/language/tables.h"
#include "sconce/runtime/ops/language/text.h"

namespace sconce::ops {
namespace {

bool is(const Value& a, const Value& b) { return a.is_same(b); }
bool is_not(const Value& a, const Value& b) { return !a.is_same(b); }
uintptr_t id(const Value& value) { return reinterpret_cast<uintptr_t>(value.identity()); }
Value itself(const Value& value) { return value; }

absl::StatusOr<Value> unwrap_optional(const Value& value) {
  SCONCE_REQUIRE(!value.is_none(), "an Optional that must hold a value is None");
  return value;
}

// The numbers are PyTorch's where both use the same standard library.
absl::StatusOr<size_t> hash_at(const Value& value, int depth) {
  if (value.is_float()) return std::hash<double>()(value.as_float());
  if (value.is_none() || value.is_int() || value.is_bool()) return value.as_scalar().to_int();
  if (value.is_tensor()) return id(value);
  if (value.is_string() || value.is_device() || value.is_complex()) {
    return std::hash<std::string>()(to_string(value));
  }
  SCONCE_REQUIRE(value.is_tuple() && depth < ir::kMaxValueDepth, "TypeError: ", value,
                 " is unhashable");
  size_t combined = 0;
  for (const Value& item : value.items()) {
    SCONCE_ASSIGN_OR_RETURN(const size_t part, hash_at(item, depth + 1));
    combined ^= part + 0x9e3779b9 + (combined << 6) + (combined >> 2);
  }
  return combined;
}

absl::StatusOr<size_t> hash(const Value& value) { return hash_at(value, 0); }

absl::StatusOr<Value> enum_name(const Value& member) {
  if (member.as_enum() == nullptr) return wrong_arguments();
  return Value(member.as_enum()->name);
}

absl::StatusOr<Value> enum_value(const Value& member) {
  if (member.as_enum() == nullptr) return wrong_arguments();
  return member.as_enum()->value;
}

absl::StatusOr<Value> wait(const Value& future) {
  if (future.as_future() == nullptr) return wrong_arguments();
  SCONCE_RETURN_IF_ERROR(future.as_future()->status);
  return future.as_future()->result;
}

Value finished_future(const Value& result) {
  const Ref<ir::Future> future = make_ref<ir::Future>();
  future->result = result;
  return future;
}

absl::Status raise(std::string_view message, const std::optional<std::string_view>& class_name) {
  const std::string_view name = class_name.value_or("Exception");
  return make_error(absl::StatusCode::kAborted, {name.substr(name.rfind('.') + 1), ": ", message});
}

// A tensor on meta has no value to doubt.
absl::Status assert_true(Context& context, const Value& condition, std::string_view message) {
  Scalar value = condition.as_scalar();
  if (condition.is_tensor()) {
    if (condition.as_tensor().is_meta()) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(value, prim::item(context, condition.as_tensor()));
  }
  return value.to_bool() ? absl::OkStatus() : raise(message, "AssertionError");
}

absl::Status constrain_range(Scalar size, OptionalInt low, OptionalInt high) {
  const int64_t value = size.to_int();
  SCONCE_REQUIRE(value >= low.value_or(value) && value <= high.value_or(value), value,
                 " is outside the range that the model asserts");
  return absl::OkStatus();
}

absl::Status ignored_python_function() {
  return failed_precondition(
      "the model calls a Python function that was marked torch.jit.ignore or unused, and so was "
      "not saved");
}

absl::Status print(const Call& call) {
  std::vector<std::string> parts;
  for (const Value* argument : call.arguments) {
    SCONCE_ASSIGN_OR_RETURN(parts.emplace_back(), text_of(call.context, *argument));
  }
  call.context.print(join(parts, " "));
  return absl::OkStatus();
}

void warn(CallContext& context, std::string_view message) { context.warn(message); }

// The model's profiler ranges are dropped, so their handles hold nothing.
#define SCONCE_RANGE "__torch__.torch.classes.profiler._RecordFunction"
Value enter_range() { return ir::make_object(ir::builtin_class(SCONCE_RANGE)); }
absl::StatusOr<Tensor> enter_range_as_tensor() { return Tensor::full({}, 0); }
void exit_range() {}
Value exit_range_after(const Value& handle, const Value& future) { return future; }

int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}
void drop_statistic() {}

Expr absolute(const Tensor& x) { return prim::abs(x); }

constexpr OpDef kOps[] = {
    define_op<is>("aten::__is__(Any self, Any obj) -> bool"),
    define_op<is_not>("aten::__isnot__(Any self, Any obj) -> bool"),
    define_op<id>("prim::id(Any x) -> int", Sees::kProcess),
    define_op<hash>("aten::hash(Any value) -> int", Sees::kProcess),
    define_op<itself>("prim::unchecked_unwrap_optional(t(a)? optional) -> t(a)"),
    define_op<unwrap_optional>("aten::_unwrap_optional(t(a)? optional) -> t(a)"),
    define_op<enum_name>("prim::name.enum(Enum self) -> str"),
    define_op<enum_value>("prim::value(Enum self) -> Any"),
    define_op<absolute>("prim::abs(Tensor x) -> Tensor"),

    define_op<wait>("aten::wait(Future(t)(a) self) -> t(*)"),
    define_alias("prim::awaitable_wait", "aten::wait"),
    define_op<finished_future>("prim::awaitable_nowait(t(a -> *) self) -> Await(t)"),

    define_op<raise>("prim::RaiseException(str msg, str? cls=None) -> ()"),
    define_op<assert_true>("aten::_assert(Union(Tensor, Scalar, bool) self, str assert_msg='the "
                           "value is false') -> ()"),
    define_alias("aten::_assert_async", "aten::_assert"),
    define_alias("aten::_assert_scalar", "aten::_assert"),
    define_op<constrain_range>(
        "aten::sym_constrain_range(Scalar size, *, int? min=None, int? max=None) -> ()"),
    define_op<constrain_range>(
        "aten::sym_constrain_range_for_size(Scalar size, *, int? min=0, int? max=None) -> ()"),
    define_op<ignored_python_function>("prim::IgnoredPythonOp(...) -> NoneType"),

    define_op<print>("prim::Print(...) -> ()"),
    define_op<print>("aten::_print(str s) -> ()"),
    define_op<warn>("aten::warn(str message, int stacklevel=2) -> ()"),

    define_op<nanoseconds_now>("prim::TimePoint() -> int", Sees::kProcess),
    define_op<drop_statistic>("prim::AddStatValue(str key, int val) -> ()"),
    define_op<enter_range>(
        "profiler::_record_function_enter_new(str name, str? args=None) -> " SCONCE_RANGE),
    define_op<enter_range_as_tensor>(
        "profiler::_record_function_enter(str name, str? args=None) -> Tensor"),
    define_op<exit_range>("profiler::_record_function_exit(Any handle) -> ()"),
    define_op<exit_range_after>(
        "profiler::_call_end_callbacks_on_jit_fut(Any x, Future(t)(a) y) -> Future(t)(a)"),
};

}  // namespace

OpDefs program_ops() { return kOps; }

}  // namespace sconce::ops
