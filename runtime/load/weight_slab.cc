#include "sconce/runtime/load/weight_slab.h"

#include "sconce/devices/platform/pages.h"
#include "sconce/devices/support/headroom.h"

namespace sconce {
namespace {

// A smaller one could give back few of its pages.
bool gets_a_part(const Storage& storage) {
  constexpr size_t kLeastBytes = size_t{16} << 10;
  return storage.device().is_cpu() && storage.size() >= kLeastBytes;
}

}  // namespace

// The memory of one storage, which keeps it alive from allocate() to release().
class WeightSlab::Reserved final : public DeviceMemory, public RefCounted {
 public:
  explicit Reserved(std::unique_ptr<Slab::Part> part) : part_(std::move(part)) {}

  absl::StatusOr<void*> allocate(int index, size_t bytes) override {
    // A large one is better faulted in as it is read, while the new pages are in the cache.
    if (bytes < kHugePage) platform::fault_in(part_->data, bytes);
    add_ref();
    return part_->data;
  }

  void release(int index, void* handle, size_t bytes) override { drop_ref(); }

  absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                              size_t bytes) override {
    return host_memory().copy_from_host(index, handle, offset, from, bytes);
  }

  absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                            size_t bytes) override {
    return host_memory().copy_to_host(index, handle, offset, to, bytes);
  }

 private:
  const std::unique_ptr<Slab::Part> part_;
};

WeightSlab::WeightSlab(absl::Span<Storage* const> deferred) : parts_(deferred.size()) {
  size_t room = 0;
  for (const Storage* storage : deferred) {
    if (gets_a_part(*storage)) room += Slab::room_for(storage->size());
  }
  if (room < kHugePage || !expect_allocation(room).ok()) return;
  slab_ = std::make_shared<Slab>(room);
  for (size_t i = 0; i < deferred.size(); ++i) {
    if (!gets_a_part(*deferred[i])) continue;
    if (auto part = slab_->take(deferred[i]->size()))
      parts_[i] = make_ref<Reserved>(std::move(part));
  }
}

WeightSlab::~WeightSlab() {
  if (slab_ != nullptr) slab_->seal();
}

DeviceMemory* WeightSlab::memory_for(size_t index) const { return parts_[index].get(); }

}  // namespace sconce
