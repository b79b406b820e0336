#include "sconce/devices/cpu/prepared/weight_cache.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <vector>

#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/devices/support/mutex.h"

namespace sconce::cpu::prepared {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSlabBytes = 4 * kHugePage;
constexpr size_t kAlignment = 64;

// Weights are laid one after another on huge pages. Streaming them then seldom misses the TLB, and
// those of a small model fill the cache's sets evenly.
class Slab {
 public:
  explicit Slab(size_t bytes)
      : mapped_bytes_(bytes + 2 * kHugePage),
        mapping_(mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0)) {
    if (mapping_ == MAP_FAILED) return;
    next_ = static_cast<char*>(mapping_) + -reinterpret_cast<uintptr_t>(mapping_) % kHugePage;
    room_ = bytes;
#ifdef MADV_HUGEPAGE
    madvise(mapping_, mapped_bytes_, MADV_HUGEPAGE);
#endif
  }

  Slab(const Slab&) = delete;
  ~Slab() {
    if (mapping_ != MAP_FAILED) munmap(mapping_, mapped_bytes_);
  }

  float* take(size_t bytes) {
    if (bytes > room_) return nullptr;
    room_ -= bytes;
    next_ += bytes;
    return reinterpret_cast<float*>(next_ - bytes);
  }

 private:
  const size_t mapped_bytes_;
  void* const mapping_;
  char* next_ = nullptr;
  size_t room_ = 0;
};

using Key = std::vector<int64_t>;

void add_to_key(Key& key, const Tensor& weight) {
  key.push_back(weight.defined() ? weight.dim() : -1);
  if (!weight.defined()) return;
  key.insert(key.end(), {static_cast<int64_t>(weight.storage()->serial()),
                         weight.storage()->version(), weight.storage_offset()});
  key.insert(key.end(), weight.sizes().begin(), weight.sizes().end());
  key.insert(key.end(), weight.strides().begin(), weight.strides().end());
}

Key key_of(const Layer& layer, const Packing& packing) {
  Key key = {layer.groups, static_cast<int64_t>(packing.kind), static_cast<int64_t>(packing.isa),
             packing.variant};
  add_to_key(key, layer.weight);
  for (const Tensor& other : packing.others) add_to_key(key, other);
  for (const float scale : layer.epilogue.scale) key.push_back(std::bit_cast<uint32_t>(scale));
  return key;
}

class WeightCache {
 public:
  PackedWeights find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second.lock();
  }

  void add(Key key, const PackedWeights& weights) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    entries_[std::move(key)] = weights;
  }

  // Null if memory is short. A slab goes back to the system with the last weights in it.
  std::shared_ptr<float> allocate(size_t bytes, std::shared_ptr<const void> charge) {
    bytes = (bytes / kAlignment + 1) * kAlignment;
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Slab> slab = open_slab_.lock();
    float* floats = slab == nullptr ? nullptr : slab->take(bytes);
    if (floats == nullptr) {
      open_slab_ = slab = std::make_shared<Slab>(std::max(kSlabBytes, 4 * bytes));
      floats = slab->take(bytes);
    }
    if (floats == nullptr) return nullptr;
    return {floats, [slab, charge](float*) mutable {
              slab.reset();
              charge.reset();
            }};
  }

 private:
  Mutex mutex_;
  std::map<Key, std::weak_ptr<const float>> entries_;
  std::weak_ptr<Slab> open_slab_;
};

}  // namespace

absl::StatusOr<PackedWeights> packed_weights(const Layer& layer, const Packing& packing,
                                             absl::FunctionRef<void(float*)> pack) {
  static auto* const cache = new WeightCache;  // Never destroyed: a static module may outlive it.
  Key key = key_of(layer, packing);
  const bool is_shareable = !layer.weight.storage()->is_volatile();
  if (PackedWeights found = is_shareable ? cache->find(key) : nullptr) return found;
  const size_t bytes = packing.floats * sizeof(float);
  std::shared_ptr<const void> charge;
  if (MemoryBudget* budget = MemoryBudget::current()) {
    SCONCE_ASSIGN_OR_RETURN(charge, budget->take(bytes));
  }
  const std::shared_ptr<float> fresh = cache->allocate(bytes, std::move(charge));
  if (fresh == nullptr) {
    return resource_exhausted("cannot allocate ", bytes, " bytes for packed weights");
  }
  pack(fresh.get());
  if (is_shareable) cache->add(std::move(key), fresh);
  return fresh;
}

}  // namespace sconce::cpu::prepared
