#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "sconce/devices/memory.h"
#include "sconce/devices/platform/pages.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/devices/support/mutex.h"
#include "sconce/devices/support/pages.h"
#include "sconce/devices/support/slab.h"

namespace sconce {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kLargestBlock = size_t{1} << 46;

// The system allocator hands blocks this large back to the kernel, so that the next call of a
// model would fault every page in again. They are kept instead, within these bounds.
constexpr size_t kSmallestKept = size_t{16} << 10;
constexpr size_t kMostBytesKept = size_t{1} << 30;
constexpr size_t kMostBlocksKept = 256;

// Eight sizes to each doubling let similar requests share blocks. Pages never touched cost nothing.
size_t size_class(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

// Lies just before each block.
struct Header {
  void* allocation;
  size_t capacity : 63;
  size_t is_untouched : 1;
};

Header& header_of(void* block) { return static_cast<Header*>(block)[-1]; }

// Aligns by hand, because the aligned operator new is several times slower than the plain one.
void* allocate_aligned(size_t bytes, size_t alignment) {
  static_assert(sizeof(Header) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
  void* raw = ::operator new(bytes + alignment, std::nothrow);
  if (raw == nullptr) return nullptr;
  char* aligned =
      static_cast<char*>(raw) + alignment - reinterpret_cast<uintptr_t>(raw) % alignment;
  header_of(aligned) = {raw, bytes, true};
  return aligned;
}

void free_aligned(void* block) { ::operator delete(header_of(block).allocation); }

// Spare room keeps a slightly larger call from faulting in all the pages of a new block.
void* allocate_large(size_t bytes) {
  if (bytes < kHugePage) return allocate_aligned(size_class(bytes), kAlignment);
  return allocate_aligned(size_class(bytes + bytes / 8), kHugePage);
}

class Blocks {
 public:
  Blocks() { kept_.reserve(kMostBlocksKept + 1); }

  absl::StatusOr<void*> allocate(size_t bytes) {
    void* block = nullptr;
    if (bytes < kSmallestKept) {
      SCONCE_RETURN_IF_ERROR(expect_allocation(bytes));
      block = allocate_aligned(bytes, kAlignment);
    } else if (bytes <= kLargestBlock) {
      block = reuse(size_class(bytes));
      if (block != nullptr) return block;
      SCONCE_RETURN_IF_ERROR(expect_allocation(size_class(bytes)));
      block = allocate_large(bytes);
      if (block == nullptr) {
        trim();
        block = allocate_large(bytes);
      }
    }
    if (block == nullptr) return resource_exhausted("out of memory");
    return block;
  }

  void release(void* handle, size_t bytes) {
    if (bytes < kSmallestKept || bytes > kMostBytesKept / 2) return free_aligned(handle);
    const std::lock_guard lock(mutex_);
    kept_.push_back({handle, header_of(handle).capacity});
    kept_bytes_ += kept_.back().size;
    while (kept_bytes_ > kMostBytesKept || kept_.size() > kMostBlocksKept) free_kept(kept_.begin());
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    while (!kept_.empty()) free_kept(kept_.begin());
  }

 private:
  struct Block {
    void* address;
    size_t size;
  };

  // Takes the best fit, and of those the newest, which is the likeliest to be in the cache.
  void* reuse(size_t size) {
    constexpr size_t kMostWaste = 4;
    const std::lock_guard lock(mutex_);
    auto found = kept_.rend();
    size_t best = kMostWaste * size + 1;
    for (auto block = kept_.rbegin(); block != kept_.rend() && best > size; ++block) {
      if (block->size < size || block->size >= best) continue;
      found = block;
      best = block->size;
    }
    if (found == kept_.rend()) {
      free_replaced_by(size, size / kMostWaste);
      return nullptr;
    }
    void* address = found->address;
    kept_bytes_ -= best;
    kept_.erase(std::next(found).base());
    return address;
  }

  // As sizes grow, the new block will serve what a smaller one did, so the largest of those goes.
  void free_replaced_by(size_t size, size_t least) {
    const auto largest = std::ranges::max_element(
        kept_, {}, [size](const Block& block) { return block.size < size ? block.size : 0; });
    if (largest != kept_.end() && largest->size < size && largest->size >= least)
      free_kept(largest);
  }

  void free_kept(std::vector<Block>::iterator block) {
    free_aligned(block->address);
    kept_bytes_ -= block->size;
    kept_.erase(block);
  }

  Mutex mutex_;
  std::vector<Block> kept_;  // Oldest first.
  size_t kept_bytes_ = 0;
};

Blocks& blocks() {
  static auto* const kept = new Blocks;  // Never destroyed: static tensors may outlive it.
  return *kept;
}

class HostMemory final : public DeviceMemory {
 public:
  explicit HostMemory(bool readies_pages) : readies_pages_(readies_pages) {}

  absl::StatusOr<void*> allocate(int index, size_t bytes) override {
    absl::StatusOr<void*> block = blocks().allocate(bytes);
    if (block.ok() && readies_pages_) ready_pages(*block, bytes);
    return block;
  }

  void release(int index, void* handle, size_t bytes) override { blocks().release(handle, bytes); }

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

 private:
  const bool readies_pages_;
};

// A host that unloads the library would otherwise lose the kept blocks for good.
const struct TrimAtUnload {
  ~TrimAtUnload() { blocks().trim(); }
} kTrimAtUnload;

}  // namespace

DeviceMemory& host_memory() {
  static auto* const memory = new HostMemory(/*readies_pages=*/true);
  return *memory;
}

DeviceMemory& tentative_host_memory() {
  static auto* const memory = new HostMemory(/*readies_pages=*/false);
  return *memory;
}

void ready_pages(void* block, size_t bytes) {
  if (bytes < kSmallestKept || !header_of(block).is_untouched) return;
  header_of(block).is_untouched = false;
  const size_t huge_bytes = bytes / kHugePage * kHugePage;
  if (huge_bytes > 0) platform::prefer_huge_pages(block, huge_bytes);
  const size_t rest = bytes - huge_bytes;
  if (rest >= kSmallestKept) platform::fault_in(static_cast<char*>(block) + huge_bytes, rest);
}

void trim_host_memory() { blocks().trim(); }

}  // namespace sconce
