#include "sconce/devices/cpu/prepared/weight_cache.h"

#include <cstring>
#include <mutex>
#include <vector>

#include "sconce/devices/plan/weight.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/devices/support/mutex.h"
#include "sconce/devices/support/slab.h"

namespace sconce::cpu::prepared {
namespace {

struct Block {
  std::unique_ptr<Slab::Part> part;
  std::shared_ptr<const void> charge;
};

// Null if memory is short.
std::unique_ptr<Slab::Part> allocate(size_t bytes) {
  constexpr size_t kUsesOfASlab = 4;
  static Mutex mutex;
  static auto* const open_slab = new std::weak_ptr<Slab>;
  const std::lock_guard lock(mutex);
  if (const std::shared_ptr<Slab> slab = open_slab->lock()) {
    if (std::unique_ptr<Slab::Part> part = slab->take(bytes)) return part;
  }
  const auto slab = std::make_shared<Slab>(kUsesOfASlab * (bytes / kHugePage + 1) * kHugePage);
  *open_slab = slab;
  return slab->take(bytes);
}

sconce::plan::Key key_of(const Layer& layer, const Packing& packing) {
  constexpr int64_t kIsNoLaunch = -1;
  constexpr size_t kUsualWords = 20;
  const ChannelValues& scale = layer.epilogue.scale;
  const size_t words = (scale.size() + 1) / 2;
  sconce::plan::Key key;
  key.reserve(kUsualWords + words);
  key.insert(key.end(), {kIsNoLaunch, layer.groups, static_cast<int64_t>(packing.kind),
                         static_cast<int64_t>(packing.isa), packing.variant});
  sconce::plan::add_to_key(key, layer.weight);
  for (const Tensor& other : packing.others) sconce::plan::add_to_key(key, other);
  key.resize(key.size() + words);
  if (words > 0) std::memcpy(&key[key.size() - words], scale.data(), scale.size() * sizeof(float));
  return key;
}

}  // namespace

absl::StatusOr<PackedWeights> packed_weights(const Layer& layer, const Packing& packing,
                                             absl::FunctionRef<absl::Status(float*)> pack) {
  Storage& storage = *layer.weight.storage();
  sconce::plan::Weight* weight =
      storage.is_volatile() ? nullptr : sconce::plan::Weight::of(storage);
  sconce::plan::Key key = key_of(layer, packing);
  if (const auto found = weight == nullptr ? nullptr : weight->find_derived(key))
    return std::static_pointer_cast<const float>(found);

  const size_t bytes = packing.floats * sizeof(float);
  std::shared_ptr<const void> charge;
  if (MemoryBudget* budget = MemoryBudget::current()) {
    SCONCE_ASSIGN_OR_RETURN(charge, budget->take(bytes, MemoryBudget::Use::kCached));
  }
  const auto block = std::make_shared<Block>(Block{allocate(bytes)});
  if (block->part == nullptr)
    return resource_exhausted("cannot allocate ", bytes, " bytes for packed weights");
  auto* const floats = static_cast<float*>(block->part->data);
  PackedWeights packed(block, floats);
  // A parked weight is still counted, and this takes its place.
  const bool replaces = packing.replace && packing.replace(floats, packed);
  if (!replaces) SCONCE_RETURN_IF_ERROR(pack(floats));
  if (!replaces) block->charge = std::move(charge);
  if (weight != nullptr)
    weight->keep(sconce::plan::Weight::Derived::kPacked, std::move(key), packed, bytes, replaces);
  return packed;
}

}  // namespace sconce::cpu::prepared
