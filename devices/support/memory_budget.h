// A limit on the bytes that one module's storages hold at a time. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_MEMORY_BUDGET_H_
#define SCONCE_DEVICES_SUPPORT_MEMORY_BUDGET_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

namespace sconce {

class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  // While it lives, the storages that this thread allocates count against `budget`, if there is
  // one.
  class Scope {
   public:
    explicit Scope(MemoryBudget* budget);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    MemoryBudget* outer_;
  };

  explicit MemoryBudget(uint64_t limit) : limit_(limit) {}

  static MemoryBudget* current();

  // The bytes count for as long as the result lives. Both return ResourceExhausted.
  absl::StatusOr<std::shared_ptr<const void>> take(uint64_t bytes);
  absl::Status check_room(uint64_t bytes) const;

 private:
  absl::Status refusal(uint64_t bytes, uint64_t used) const;

  const uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_MEMORY_BUDGET_H_
