#include "sconce/devices/ref.h"

#include <vector>

namespace sconce {
namespace {

// Deeper destruction is put off, so that a list nested a million deep cannot overflow the stack.
constexpr int kMaxDestructionDepth = 64;

thread_local int destruction_depth = 0;
thread_local std::vector<const RefCounted*>* postponed = nullptr;

}  // namespace

void RefCounted::drop_ref() const {
  if (!is_unique() && count_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (destruction_depth == kMaxDestructionDepth) {
    if (postponed == nullptr) postponed = new std::vector<const RefCounted*>;
    postponed->push_back(this);
    return;
  }
  ++destruction_depth;
  delete this;
  if (destruction_depth == 1 && postponed != nullptr) {
    while (!postponed->empty()) {
      const RefCounted* next = postponed->back();
      postponed->pop_back();
      delete next;
    }
    delete std::exchange(postponed, nullptr);
  }
  --destruction_depth;
}

}  // namespace sconce
