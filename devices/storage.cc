#include "sconce/devices/storage.h"

#include <algorithm>
#include <cstring>

#include "sconce/devices/status.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce {
namespace {

class OtherStorage final : public StorageSource {
 public:
  explicit OtherStorage(const Storage* storage) : storage_(storage) {}
  absl::Status read(void* to, size_t bytes) const override { return storage_->read(0, to, bytes); }

 private:
  Ref<const Storage> storage_;
};

std::atomic<uint64_t> storages_made = 0;

int memory_index(Device device) { return std::max(device.index(), 0); }

absl::StatusOr<Ref<Storage>> read_to_host(const StorageSource& source, size_t bytes,
                                          DeviceMemory& memory = host_memory()) {
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> host, Storage::allocate(memory, Device(), bytes));
  if (bytes > 0) SCONCE_RETURN_IF_ERROR(source.read(host->handle(), bytes));
  return host;
}

}  // namespace

Storage::Storage(Device device, size_t bytes)
    : device_(device),
      serial_(storages_made.fetch_add(1, std::memory_order_relaxed)),
      size_(bytes) {}

uint64_t Storage::next_serial() { return storages_made.load(std::memory_order_relaxed); }

void Storage::mark_volatile() {
  if (!is_volatile() && !is_volatile_.exchange(true)) mark_changed();
}

absl::StatusOr<Ref<Storage>> Storage::allocate(DeviceMemory& memory, Device device, size_t bytes) {
  Ref<Storage> storage(new Storage(device, bytes));
  storage->memory_ = &memory;
  SCONCE_RETURN_IF_ERROR(storage->regain_memory());
  return storage;
}

absl::Status Storage::regain_memory() {
  if (size_ == 0 || owns_handle_) return absl::OkStatus();
  std::shared_ptr<const void> charge;
  if (MemoryBudget* budget = MemoryBudget::current()) {
    SCONCE_ASSIGN_OR_RETURN(charge, budget->take(size_));
  }
  absl::StatusOr<void*> handle = memory_->allocate(memory_index(device_), size_);
  if (!handle.ok()) {
    return annotate(handle.status(),
                    concat("cannot allocate ", size_, " bytes on ", device_, ": "));
  }
  handle_ = *handle;
  owns_handle_ = true;
  owner_ = std::move(charge);
  return absl::OkStatus();
}

void Storage::give_up_memory() {
  if (owns_handle_) memory_->release(memory_index(device_), handle_, size_);
  if (device_.is_cpu()) memory_ = &host_memory();  // What it regains, it will use.
  handle_ = nullptr;
  owns_handle_ = false;
  owner_ = nullptr;
  residence_ = Residence::kFixed;
}

void Storage::abandon() {
  give_up_memory();
  device_ = Device::meta();
}

void Storage::mirror(Ref<Storage> original) {
  give_up_memory();
  original_ = std::move(original);
  residence_ = Residence::kMirror;
}

void Storage::attach(const Ref<RefCounted>& attachment) {
  RefCounted* none = nullptr;
  if (attachment_.compare_exchange_strong(none, attachment.get())) attachment->add_ref();
}

Ref<Storage> Storage::window(DeviceMemory& memory, Device device, size_t bytes) {
  Ref<Storage> storage(new Storage(device, bytes));
  storage->memory_ = &memory;
  storage->is_volatile_ = true;
  return storage;
}

Ref<Storage> Storage::wrap(void* data, size_t bytes, std::shared_ptr<const void> owner) {
  Ref<Storage> storage = window(host_memory(), Device::cpu(), bytes);
  storage->handle_ = data;
  storage->owner_ = std::move(owner);
  return storage;
}

Ref<Storage> Storage::meta(size_t bytes) {
  return Ref<Storage>(new Storage(Device::meta(), bytes));
}

Ref<Storage> Storage::deferred(Device device, size_t bytes, Ref<const StorageSource> source) {
  if (device.is_meta()) return meta(bytes);
  Ref<Storage> storage(new Storage(device, bytes));
  storage->source_ = std::move(source);
  return storage;
}

Ref<Storage> Storage::deferred_copy(Device device) const {
  Ref<const StorageSource> source = source_;
  if (!source) source = make_ref<OtherStorage>(this);
  return deferred(device, size_, std::move(source));
}

Storage::~Storage() {
  if (const RefCounted* attached = attachment()) attached->drop_ref();
  if (owns_handle_) memory_->release(memory_index(device_), handle_, size_);
}

absl::Status Storage::place(DeviceMemory& memory, Device device) {
  if (!source_) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const bool is_borrowed, device.is_cpu() ? borrow() : false);
  if (is_borrowed) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> placed,
                          read_to_host(*source_, size_, device.is_cpu() ? memory : host_memory()));
  if (!device.is_cpu()) {
    const Ref<Storage> host = std::move(placed);
    SCONCE_ASSIGN_OR_RETURN(placed, allocate(memory, device, size_));
    SCONCE_RETURN_IF_ERROR(placed->write(0, host->handle(), size_));
  }
  SCONCE_RETURN_IF_ERROR(RuntimeScope::note_access(*this));
  device_ = device;
  memory_ = placed->memory_;
  handle_ = placed->handle_;
  owner_ = std::move(placed->owner_);
  std::swap(owns_handle_, placed->owns_handle_);
  source_ = nullptr;
  if (device.is_cpu() && size_ >= kLeastBytesToPark) residence_ = Residence::kParkable;
  return absl::OkStatus();
}

absl::StatusOr<bool> Storage::borrow() {
  SCONCE_ASSIGN_OR_RETURN(const void* bytes, source_->lend());
  if (bytes == nullptr) return false;
  device_ = Device::cpu();
  memory_ = &host_memory();
  handle_ = const_cast<void*>(bytes);
  stand_in_ = std::exchange(source_, nullptr);
  mark_read_only();
  return true;
}

absl::Status Storage::take_own_copy() {
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> copy, allocate(host_memory(), device_, size_));
  if (size_ > 0) std::memcpy(copy->handle_, handle(), size_);
  // The old bytes stay alive, since a reader may still hold their address.
  handle_ = copy->handle_;
  owner_ = std::make_shared<std::pair<Ref<Storage>, std::shared_ptr<const void>>>(copy, owner_);
  residence_ = Residence::kFixed;
  return absl::OkStatus();
}

absl::Status Storage::check_range(size_t offset, size_t bytes) const {
  if (device_.is_meta()) {
    return failed_precondition(label_.empty() ? "the tensor" : label_,
                               " is on meta, where it has a shape but no data to read");
  }
  if (offset > size_ || bytes > size_ - offset) {
    return out_of_range(bytes, " bytes at offset ", offset, " pass the end of a storage of ", size_,
                        " bytes");
  }
  return absl::OkStatus();
}

absl::Status Storage::read(size_t offset, void* to, size_t bytes) const {
  SCONCE_RETURN_IF_ERROR(check_range(offset, bytes));
  if (bytes == 0) return absl::OkStatus();
  SCONCE_RETURN_IF_ERROR(RuntimeScope::note_access(*this));
  const RuntimeScope scope;
  if (is_mirror()) return original_->read(offset, to, bytes);
  if (const Ref<const StorageSource> packed = bytes == size_ ? stand_in() : nullptr) {
    return packed->read(to, bytes);
  }
  if (!source_) return memory_->copy_to_host(memory_index(device_), handle(), offset, to, bytes);
  if (bytes == size_) return source_->read(to, bytes);
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> whole, read_to_host(*source_, size_));
  return whole->read(offset, to, bytes);
}

absl::Status Storage::write(size_t offset, const void* from, size_t bytes) {
  SCONCE_RETURN_IF_ERROR(check_range(offset, bytes));
  if (source_) return failed_precondition("a storage cannot be written before it is placed");
  if (bytes == 0) return absl::OkStatus();
  SCONCE_RETURN_IF_ERROR(RuntimeScope::note_access(*this));
  SCONCE_RETURN_IF_ERROR(make_writable());
  mark_changed();
  return memory_->copy_from_host(memory_index(device_), handle(), offset, from, bytes);
}

}  // namespace sconce
