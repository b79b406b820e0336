#include "sconce/tests/robustness/heap.h"

#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "sconce/devices/memory.h"

namespace {

constinit sconce::test::Fault fault;
std::atomic<int64_t> live_blocks = 0;
std::atomic<int64_t> live_bytes = 0;
std::atomic<int64_t> peak_bytes = 0;
std::optional<char> filler;

void* allocate(size_t bytes) {
  void* block = std::malloc(bytes == 0 ? 1 : bytes);
  if (block == nullptr) return nullptr;
  if (filler) std::memset(block, *filler, bytes);
  ++live_blocks;
  const int64_t now = live_bytes += static_cast<int64_t>(malloc_usable_size(block));
  if (now > peak_bytes) peak_bytes = now;
  return block;
}

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return fault.strikes() ? nullptr : allocate(bytes);
}

void* operator new(size_t bytes) {
  void* block = allocate(bytes);
  if (block == nullptr) std::abort();
  return block;
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  --live_blocks;
  live_bytes -= static_cast<int64_t>(malloc_usable_size(block));
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

namespace sconce::test {

Fault& allocation_fault() { return fault; }

void fill_new_blocks_with(std::optional<char> junk) {
  trim_host_memory();
  filler = junk;
}

HeapUse heap_use() {
  trim_host_memory();
  return {live_blocks, live_bytes, peak_bytes.exchange(live_bytes)};
}

}  // namespace sconce::test
