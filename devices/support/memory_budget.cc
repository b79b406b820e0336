#include "sconce/devices/support/memory_budget.h"

#include "sconce/devices/status.h"

namespace sconce {
namespace {

thread_local MemoryBudget* current_budget = nullptr;

}  // namespace

MemoryBudget::Scope::Scope(MemoryBudget* budget) : outer_(std::exchange(current_budget, budget)) {}

MemoryBudget::Scope::~Scope() { current_budget = outer_; }

MemoryBudget* MemoryBudget::current() { return current_budget; }

absl::StatusOr<std::shared_ptr<const void>> MemoryBudget::take(uint64_t bytes) {
  uint64_t used = used_;
  do {
    if (bytes > limit_ - used) return refusal(bytes, used);
  } while (!used_.compare_exchange_weak(used, used + bytes));
  return std::shared_ptr<const void>(
      this, [self = shared_from_this(), bytes](const void*) { self->used_ -= bytes; });
}

absl::Status MemoryBudget::check_room(uint64_t bytes) const {
  const uint64_t used = used_;
  return bytes > limit_ - used ? refusal(bytes, used) : absl::OkStatus();
}

absl::Status MemoryBudget::refusal(uint64_t bytes, uint64_t used) const {
  return resource_exhausted(bytes, " more bytes, beside the ", used,
                            " in use, would pass the memory budget of ", limit_,
                            ". Raise max_memory (--max-memory)");
}

}  // namespace sconce
