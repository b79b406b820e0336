// Watches and sabotages operator new, which linking this replaces.
#ifndef SCONCE_TESTS_ROBUSTNESS_HEAP_H_
#define SCONCE_TESTS_ROBUSTNESS_HEAP_H_

#include <atomic>
#include <cstdint>
#include <optional>

namespace sconce::test {

// Makes one event in a series fail.
class Fault {
 public:
  void arm(int64_t events_to_pass) { countdown_ = events_to_pass + 1; }
  bool disarm() { return countdown_.exchange(0) <= 0; }  // Whether it struck.
  bool strikes() { return countdown_.fetch_sub(1) == 1; }

 private:
  std::atomic<int64_t> countdown_ = 0;
};

// Of the allocations that may fail, which are those of tensors and working memory.
Fault& allocation_fault();

struct HeapUse {
  int64_t live_blocks;  // Without those that host_memory() keeps for reuse.
  int64_t live_bytes;
  int64_t peak_bytes;  // Since the last call.
};

HeapUse heap_use();

// Stands in for what a block held before it was freed.
void fill_new_blocks_with(std::optional<char> junk);

}  // namespace sconce::test

#endif  // SCONCE_TESTS_ROBUSTNESS_HEAP_H_
