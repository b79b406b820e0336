// Stands in for what the interpreter knows of plans, so that the linker takes none of
// runtime/plans.
#include "sconce/runtime/interpreter/interpreter.h"
#include "sconce/runtime/plans/recorder.h"

namespace sconce {

absl::Status internal::Interpreter::run_with_plans(int function, absl::Span<const Value> arguments,
                                                   Value& result,
                                                   absl::FunctionRef<absl::Status()> interpret) {
  return interpret();
}

// With no recorder ever made, these are never called.
namespace plans {

[[gnu::weak]] void Recorder::on_get(const Value& object, int slot) {}
[[gnu::weak]] void Recorder::on_get_all(const Value& object) {}
[[gnu::weak]] void Recorder::on_set(const Value& object, int slot, const Value& value,
                                    bool is_number) {}
[[gnu::weak]] void Recorder::on_new(const Value& object) {}
[[gnu::weak]] void Recorder::on_operator(const ir::Schema& schema, ops::Sees sees,
                                         absl::Span<const Value* const> arguments,
                                         const ir::Object* self) {}
[[gnu::weak]] void Recorder::refuse(std::string obstacle) {}

}  // namespace plans
}  // namespace sconce
