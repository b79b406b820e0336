// Runs the routines of a loaded program. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_INTERPRETER_H_
#define SCONCE_RUNTIME_INTERPRETER_INTERPRETER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/runtime/gradients/call_tape.h"
#include "sconce/runtime/interpreter/number_tracer.h"
#include "sconce/runtime/interpreter/profile_feed.h"
#include "sconce/runtime/interpreter/profiler.h"
#include "sconce/runtime/load/loaded_program.h"
#include "sconce/runtime/load/routine.h"
#include "sconce/runtime/ops/call.h"
#include "sconce/runtime/plans/recorder.h"

namespace sconce::internal {

// The state of one call from outside. The program is not changed, so each thread can have its own.
class Interpreter final : public ops::CallContext {
 public:
  explicit Interpreter(const LoadedProgram& program, Profiler* profiler = nullptr);

  // `arguments` has one for each parameter.
  absl::StatusOr<Value> call(int function, absl::Span<const Value> arguments);

  // Records `work`, which makes one call with these arguments. `state` is as for Recorder.
  absl::StatusOr<plans::Recorder::Outcome> record(
      absl::Span<const Value> arguments, std::set<plans::SlotKey> state, const Value& result,
      absl::FunctionRef<absl::Status(plans::Recorder&)> work);

  void trace_numbers(NumberTracer* tracer) { numbers_ = tracer; }

  // For a call that happens once, and is no sign that others will follow.
  void forgo_plans() { uses_plans_ = false; }

  void share_deadline(const Deadline& deadline) { deadline_ = deadline; }

  absl::StatusOr<Value> call_method(const Value& object, std::string_view name,
                                    absl::Span<const Value> arguments) override;
  bool has_method(const Value& object, std::string_view name) const override;
  void print(std::string_view line) override;
  void warn(std::string_view message) override;

 private:
  class Frame;

  absl::StatusOr<int> find_method(const Value& object, std::string_view name,
                                  size_t argument_count) const;
  absl::Status run_with_plans(int function, absl::Span<const Value> arguments, Value& result,
                              absl::FunctionRef<absl::Status()> interpret);
  absl::Status end_stretch(std::string_view reason);
  absl::Status finish(Frame& frame, Value& result);
  absl::Status check_limits();
  absl::Status check_containers();
  absl::Status run(const Sequence& sequence, Frame& frame);
  absl::Status step(const Instruction& instruction, Frame& frame);
  void fix_numbers(const Instruction& instruction, Frame& frame);
  absl::Status run_operator(const Instruction& instruction, Frame& frame);
  absl::Status run_call(int function, const Instruction& instruction, Frame& frame);
  absl::Status run_branch(const Sequence& branch, Value* outputs, Frame& frame);
  absl::Status run_loop(const Instruction& instruction, Frame& frame);
  void run_fork(const Instruction& instruction, Frame& frame);
  void leave_contexts(size_t keep);
  absl::Status with_trace(const absl::Status& status, Frame& frame) const;

  const LoadedProgram& program_;
  Profiler* profiler_;
  bool uses_plans_;
  std::optional<ProfileFeed> profile_feed_;
  plans::Recorder* recorder_ = nullptr;
  NumberTracer* numbers_ = nullptr;
  gradients::CallTape tape_;
  Deadline deadline_;
  // Containers are counted, by walking the frames, whenever they may have grown by this much.
  int64_t growth_until_census_;
  int64_t next_probe_;  // The heap's headroom is looked at when it falls below this.
  const Frame* innermost_ = nullptr;
  int depth_ = 0;
  bool host_autocasts_ = false;
  std::vector<Value> entered_;  // The objects of the `with` blocks that are open.
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_INTERPRETER_H_
