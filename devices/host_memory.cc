#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "sconce/devices/memory.h"
#include "sconce/devices/status.h"

namespace sconce {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargestBlock = size_t{1} << 46;

// The system allocator hands blocks this large back to the kernel, so that the next call of a
// model would fault every page in again. They are kept instead, within these bounds.
constexpr size_t kSmallestKept = size_t{16} << 10;
constexpr size_t kMostBytesKept = size_t{256} << 20;
constexpr size_t kMostBlocksKept = 256;

// Eight sizes to each doubling let similar requests share blocks. Pages never touched cost nothing.
size_t size_class(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

// Aligns by hand, because the aligned operator new is several times slower than the plain one.
void* allocate_aligned(size_t bytes, size_t alignment) {
  void* raw = ::operator new(bytes + alignment, std::nothrow);
  if (raw == nullptr) return nullptr;
  char* aligned =
      static_cast<char*>(raw) + alignment - reinterpret_cast<uintptr_t>(raw) % alignment;
  std::memcpy(aligned - sizeof raw, &raw, sizeof raw);
  return aligned;
}

void free_aligned(void* aligned) {
  void* raw = nullptr;
  std::memcpy(&raw, static_cast<char*>(aligned) - sizeof raw, sizeof raw);
  ::operator delete(raw);
}

void* allocate_large(size_t bytes) {
  if (bytes < kHugePage) return allocate_aligned(size_class(bytes), kAlignment);
  void* block = allocate_aligned(size_class(bytes), kHugePage);
#ifdef MADV_HUGEPAGE
  if (block != nullptr) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return block;
}

class HostMemory final : public DeviceMemory {
 public:
  HostMemory() { kept_.reserve(kMostBlocksKept + 1); }

  absl::StatusOr<void*> allocate(int index, size_t bytes) override {
    void* block = nullptr;
    if (bytes < kSmallestKept) {
      block = allocate_aligned(bytes, kAlignment);
    } else if (bytes <= kLargestBlock) {
      block = reuse(size_class(bytes));
      if (block == nullptr) block = allocate_large(bytes);
      if (block == nullptr) {
        trim();
        block = allocate_large(bytes);
      }
    }
    if (block == nullptr) return resource_exhausted("out of memory");
    return block;
  }

  void release(int index, void* handle, size_t bytes) override {
    if (bytes < kSmallestKept || bytes > kMostBytesKept / 2) return free_aligned(handle);
    const std::lock_guard lock(mutex_);
    kept_.push_back({handle, size_class(bytes)});
    kept_bytes_ += kept_.back().size;
    while (kept_bytes_ > kMostBytesKept || kept_.size() > kMostBlocksKept) free_oldest();
  }

  absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                              size_t bytes) override {
    std::memcpy(static_cast<char*>(handle) + offset, from, bytes);
    return absl::OkStatus();
  }

  absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                            size_t bytes) override {
    std::memcpy(to, static_cast<char*>(handle) + offset, bytes);
    return absl::OkStatus();
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    while (!kept_.empty()) free_oldest();
  }

 private:
  struct Block {
    void* address;
    size_t size;
  };

  // Takes the newest block, which is the likeliest to be in the cache.
  void* reuse(size_t size) {
    const std::lock_guard lock(mutex_);
    const auto fits = [size](const Block& block) { return block.size == size; };
    const auto found = std::find_if(kept_.rbegin(), kept_.rend(), fits);
    if (found == kept_.rend()) return nullptr;
    void* address = found->address;
    kept_bytes_ -= size;
    kept_.erase(std::next(found).base());
    return address;
  }

  void free_oldest() {
    free_aligned(kept_.front().address);
    kept_bytes_ -= kept_.front().size;
    kept_.erase(kept_.begin());
  }

  std::mutex mutex_;
  std::vector<Block> kept_;  // Oldest first.
  size_t kept_bytes_ = 0;
};

HostMemory& instance() {
  static auto* const memory = new HostMemory;  // Never destroyed: static tensors may outlive it.
  return *memory;
}

}  // namespace

DeviceMemory& host_memory() { return instance(); }

void trim_host_memory() { instance().trim(); }

}  // namespace sconce
