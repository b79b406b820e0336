#include "sconce/tools/cli/allocation_count.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace {

std::atomic<bool> is_counting = false;
std::atomic<int64_t> allocations = 0;

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (is_counting.load(std::memory_order_relaxed)) ++allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}

void* operator new(size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  std::fputs("sconce: out of memory\n", stderr);
  std::_Exit(1);
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }

namespace sconce::cli {

int64_t count_allocations(absl::FunctionRef<void()> action) {
  allocations = 0;
  is_counting = true;
  action();
  is_counting = false;
  return allocations;
}

}  // namespace sconce::cli
