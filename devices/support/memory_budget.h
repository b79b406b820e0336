// Limits on the bytes that one module's storages and caches hold at a time. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_MEMORY_BUDGET_H_
#define SCONCE_DEVICES_SUPPORT_MEMORY_BUDGET_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/devices/support/mutex.h"

namespace sconce {

// Holds what only saves time, and can be made again.
class Cache {
 public:
  // Lets go of all of it. Any thread may call this, at any time that it holds no lock.
  virtual void give_way() = 0;

 protected:
  ~Cache() = default;
};

// Caches never make a call fail. When anything else finds no room they are emptied, and from then
// on may take half of what they had.
class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  enum class Use : uint8_t { kNeeded, kCached };

  // While it lives, the storages that this thread allocates count against `budget`, if there is
  // one.
  class Scope {
   public:
    explicit Scope(MemoryBudget* budget, Use use = Use::kNeeded);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    MemoryBudget* outer_;
    Use outer_use_;
  };

  explicit MemoryBudget(uint64_t limit, uint64_t cache_limit = UINT64_MAX)
      : limit_(limit), cache_limit_(cache_limit) {}

  static MemoryBudget* current();
  static Use current_use();

  // The bytes count for as long as the result lives. Both return ResourceExhausted.
  absl::StatusOr<std::shared_ptr<const void>> take(uint64_t bytes, Use use = current_use());
  absl::Status check_room(uint64_t bytes);

  // Once for each cache that holds bytes of this budget.
  void enlist(std::weak_ptr<Cache> cache);

 private:
  void empty_caches();
  absl::Status refusal(uint64_t bytes) const;

  const uint64_t limit_;
  std::atomic<uint64_t> cache_limit_;
  std::atomic<uint64_t> used_ = 0;
  std::atomic<uint64_t> cached_ = 0;  // Part of used_.
  Mutex mutex_;
  std::vector<std::weak_ptr<Cache>> caches_;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_MEMORY_BUDGET_H_
