#include "sconce/devices/gpu/memory_pool.h"

#include <algorithm>
#include <bit>

#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

constexpr size_t kSmallestBlock = 512;
constexpr size_t kSizesPerDoubling = 8;
constexpr size_t kIdleShare = 4;  // Idle blocks take at most a quarter of the device.

size_t block_size(size_t bytes) {
  const size_t step = std::max(kSmallestBlock, std::bit_floor(bytes) / kSizesPerDoubling);
  return (bytes + step - 1) / step * step;
}

}  // namespace

absl::StatusOr<Address> MemoryPool::allocate(size_t bytes) {
  // Some drivers promise any amount, and fail only when it is touched.
  const size_t capacity = queue_.traits().memory_bytes;
  if (bytes > capacity || used_bytes_ + block_size(bytes) > capacity) {
    return resource_exhausted("the device has ", capacity, " bytes, of which tensors hold ",
                              used_bytes_);
  }
  const size_t size = block_size(bytes);
  absl::StatusOr<Address> block;
  if (const auto idle = idle_.find(size); idle != idle_.end() && !idle->second.empty()) {
    block = idle->second.back();
    idle->second.pop_back();
    idle_bytes_ -= size;
  } else {
    if (used_bytes_ + idle_bytes_ + size > capacity) trim();
    block = queue_.allocate(size);
    if (absl::IsResourceExhausted(block.status()) && idle_bytes_ > 0) {
      trim();
      block = queue_.allocate(size);
    }
  }
  if (block.ok()) used_bytes_ += size;
  return block;
}

void MemoryPool::release(Address block, size_t bytes) {
  const size_t size = block_size(bytes);
  used_bytes_ -= size;
  if (idle_bytes_ + size > queue_.traits().memory_bytes / kIdleShare) return queue_.release(block);
  idle_[size].push_back(block);
  idle_bytes_ += size;
}

void MemoryPool::trim() {
  queue_.wait().IgnoreError();  // So that the room is there at once.
  for (const auto& [size, blocks] : idle_) {
    for (const Address block : blocks) queue_.release(block);
  }
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace sconce::gpu
