#include "sconce/devices/cpu/scratch.h"

#include "sconce/devices/status.h"

namespace sconce::cpu {

absl::StatusOr<Scratch> Scratch::allocate(size_t bytes_per_slice, int64_t slices) {
  constexpr size_t kCacheLine = 64;
  const size_t stride = (bytes_per_slice / kCacheLine + 1) * kCacheLine;
  size_t bytes = 0;
  if (stride < bytes_per_slice || __builtin_mul_overflow(stride, slices, &bytes)) {
    return resource_exhausted("the working memory for this operator is too large to count");
  }
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> storage, Storage::allocate(host_memory(), Device(), bytes));
  return Scratch(std::move(storage), stride);
}

}  // namespace sconce::cpu
