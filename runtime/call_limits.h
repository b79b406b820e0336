// Stops a load or a call that takes too long, or whose containers grow too large. Internal.
#ifndef SCONCE_RUNTIME_CALL_LIMITS_H_
#define SCONCE_RUNTIME_CALL_LIMITS_H_

#include <chrono>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "sconce/devices/interruption.h"
#include "sconce/ir/value.h"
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

// Adds up the memory of the strings, containers and tensor descriptions that some values reach.
class ValueCensus {
 public:
  void add(absl::Span<const Value> values);
  uint64_t bytes() const { return bytes_; }

 private:
  void count(const Value& value);

  uint64_t bytes_ = 0;
  std::unordered_set<const void*> seen_;
  std::vector<const Value*> waiting_;
};

// About what `value` itself takes, without what it holds.
uint64_t own_bytes(const Value& value);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_CALL_LIMITS_H_
