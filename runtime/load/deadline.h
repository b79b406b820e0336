// Stops a load or a call that takes too long. Internal.
#ifndef SCONCE_RUNTIME_LOAD_DEADLINE_H_
#define SCONCE_RUNTIME_LOAD_DEADLINE_H_

#include <chrono>

#include "sconce/devices/support/interruption.h"
#include "sconce/runtime/load_options.h"

namespace sconce::internal {

// Runs from when it is made. `options` must outlive it.
class Deadline {
 public:
  explicit Deadline(const LoadOptions& options);

  bool can_pass() const { return can_pass_; }
  absl::Status check() const;  // DeadlineExceeded or Cancelled.

 private:
  const LoadOptions* options_;
  std::chrono::steady_clock::time_point start_;
  bool can_pass_;
};

// Applies a deadline to the kernels and readers that this thread runs, while it lives.
class DeadlineScope final : private Interruption {
 public:
  explicit DeadlineScope(const Deadline& deadline)
      : deadline_(deadline), scope_(deadline.can_pass() ? this : nullptr) {}

 private:
  absl::Status look() const override { return deadline_.check(); }

  const Deadline& deadline_;
  const Interruption::Scope scope_;
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_LOAD_DEADLINE_H_
