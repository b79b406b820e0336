// One plan of a prepared call, with all the memory that it needs. Internal.
#ifndef SCONCE_RUNTIME_PREPARED_STAGE_H_
#define SCONCE_RUNTIME_PREPARED_STAGE_H_

#include <memory>
#include <vector>

#include "sconce/runtime/prepared/rehearsal.h"

namespace sconce::internal {

class Stage {
 public:
  static absl::StatusOr<Stage> create(Context& context, GuardCheck check);

  // Stages may share an arena, since only one runs at a time.
  size_t arena_bytes() const { return runner_->arena_bytes(); }
  absl::Status reserve(const Ref<Storage>& arena) { return runner_->reserve(arena); }

  bool fits(absl::Span<const Value> arguments) { return check_.holds(arguments); }

  // On the arguments that last fitted.
  absl::Status run(Context& context, Tensors outputs);

 private:
  explicit Stage(GuardCheck check) : check_(std::move(check)) {}

  GuardCheck check_;
  std::unique_ptr<plans::Runner> runner_;
  std::vector<plans::TensorForm> forms_;
  std::vector<Tensor> copies_;  // Room for each result that is not the plan's own.
  std::vector<Tensor> results_;
};

// Copies the tensors of an ordinary call's result.
absl::Status write_outputs(Context& context, const Value& result, Tensors outputs);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_PREPARED_STAGE_H_
