#include "sconce/devices/support/memory_budget.h"

#include <mutex>

#include "sconce/devices/status.h"

namespace sconce {
namespace {

thread_local MemoryBudget* budget_of_thread = nullptr;
thread_local MemoryBudget::Use use_of_thread = MemoryBudget::Use::kNeeded;

bool try_add(std::atomic<uint64_t>& total, uint64_t bytes, uint64_t limit) {
  uint64_t before = total;
  do {
    if (before > limit || bytes > limit - before) return false;
  } while (!total.compare_exchange_weak(before, before + bytes));
  return true;
}

}  // namespace

MemoryBudget::Scope::Scope(MemoryBudget* budget, Use use)
    : outer_(std::exchange(budget_of_thread, budget)),
      outer_use_(std::exchange(use_of_thread, use)) {}

MemoryBudget::Scope::~Scope() {
  budget_of_thread = outer_;
  use_of_thread = outer_use_;
}

MemoryBudget* MemoryBudget::current() { return budget_of_thread; }
MemoryBudget::Use MemoryBudget::current_use() { return use_of_thread; }

absl::StatusOr<std::shared_ptr<const void>> MemoryBudget::take(uint64_t bytes, Use use) {
  const uint64_t cached = use == Use::kCached ? bytes : 0;
  if (cached > 0 && !try_add(cached_, cached, cache_limit_)) {
    return resource_exhausted("the caches are full. Raise max_cache_bytes or max_memory");
  }
  if (use == Use::kNeeded) SCONCE_RETURN_IF_ERROR(check_room(bytes));
  if (!try_add(used_, bytes, limit_)) {
    cached_ -= cached;
    return refusal(bytes);
  }
  return std::shared_ptr<const void>(this, [self = shared_from_this(), bytes, cached](const void*) {
    self->used_ -= bytes;
    self->cached_ -= cached;
  });
}

absl::Status MemoryBudget::check_room(uint64_t bytes) {
  const auto fits = [&] { return bytes <= limit_ - used_; };
  if (!fits() && bytes <= limit_) empty_caches();
  return fits() ? absl::OkStatus() : refusal(bytes);
}

void MemoryBudget::enlist(std::weak_ptr<Cache> cache) {
  const std::lock_guard lock(mutex_);
  if (caches_.size() == caches_.capacity()) {
    std::erase_if(caches_, [](const std::weak_ptr<Cache>& other) { return other.expired(); });
  }
  caches_.push_back(std::move(cache));
}

void MemoryBudget::empty_caches() {
  if (cached_ == 0) return;
  cache_limit_ = cached_ / 2;
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Cache>> caches = caches_;
  lock.unlock();
  for (const std::weak_ptr<Cache>& enlisted : caches) {
    if (const std::shared_ptr<Cache> cache = enlisted.lock()) cache->give_way();
  }
}

absl::Status MemoryBudget::refusal(uint64_t bytes) const {
  return resource_exhausted(bytes, " more bytes, beside the ", used_.load(),
                            " in use, would pass the memory budget of ", limit_,
                            ". Raise max_memory (--max-memory)");
}

}  // namespace sconce
