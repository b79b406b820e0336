#include "sconce/devices/cpu/scratch.h"

#include <algorithm>

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce::cpu {
namespace {

constexpr size_t kBlocksKept = 6;
constexpr size_t kLargestBlockKept = size_t{2} << 20;

// Each thread keeps a few blocks, so that a repeated call neither allocates nor locks. Kernels take
// them in the same order each time, and so each grows to the most that is asked of it.
absl::StatusOr<Ref<Storage>> take_block(size_t bytes) {
  thread_local Ref<Storage> kept[kBlocksKept];
  Ref<Storage>* free =
      std::find_if(std::begin(kept), std::end(kept),
                   [](const Ref<Storage>& block) { return !block || block->is_unique(); });
  if (free == std::end(kept) || bytes > kLargestBlockKept)
    return Storage::allocate(host_memory(), Device(), bytes);
  if (!*free || (*free)->size() < bytes) {
    const MemoryBudget::Scope outlives_the_module(nullptr);
    SCONCE_ASSIGN_OR_RETURN(*free, Storage::allocate(host_memory(), Device(), bytes));
  }
  return *free;
}

}  // namespace

absl::StatusOr<Scratch> Scratch::allocate(size_t bytes_per_slice, int64_t slices) {
  const size_t stride = (bytes_per_slice / kLineBytes + 1) * kLineBytes;
  size_t bytes = 0;
  if (stride < bytes_per_slice || __builtin_mul_overflow(stride, slices, &bytes)) {
    return resource_exhausted("the working memory for this operator is too large to count");
  }
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> storage, take_block(bytes));
  return Scratch(std::move(storage), stride);
}

}  // namespace sconce::cpu
