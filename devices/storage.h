#ifndef SCONCE_DEVICES_STORAGE_H_
#define SCONCE_DEVICES_STORAGE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/devices/device.h"
#include "sconce/devices/memory.h"
#include "sconce/devices/ref.h"

namespace sconce {

// Where the bytes of a storage wait until it is placed: a record of a file, or another storage.
class StorageSource : public RefCounted {
 public:
  // Writes all `bytes` of the storage to host memory at `to`, checking them on the way.
  virtual absl::Status read(void* to, size_t bytes) const = 0;

  // The same bytes, checked, where they stay for as long as this source lives. Null if they must be
  // read.
  virtual absl::StatusOr<const void*> lend() const { return nullptr; }
};

// A block of bytes on a device, which tensors view. It is in one of three states:
//   placed    its bytes are in the device's memory
//   deferred  its bytes are still in a source, and its device need not be present
//   meta      it has a size and no bytes
class Storage final : public RefCounted {
 public:
  // Uninitialised bytes. Returns ResourceExhausted, naming the device, if there is no room.
  static absl::StatusOr<Ref<Storage>> allocate(DeviceMemory& memory, Device device, size_t bytes);

  // Host memory that the caller keeps alive, or that `owner` does.
  static Ref<Storage> wrap(void* data, size_t bytes, std::shared_ptr<const void> owner = nullptr);

  static Ref<Storage> meta(size_t bytes);

  // On the meta device the source is dropped.
  static Ref<Storage> deferred(Device device, size_t bytes, Ref<const StorageSource> source);

  // A deferred copy of this storage on `device`. No bytes move. This storage must not be meta.
  Ref<Storage> deferred_copy(Device device) const;

  Storage(const Storage&) = delete;
  ~Storage() override;

  Device device() const { return device_; }
  size_t size() const { return size_; }
  bool is_deferred() const { return static_cast<bool>(source_); }

  // What the device's allocate() returned: a pointer on the CPU. Null unless placed and not empty.
  void* handle() const {
    if (residence_ > Residence::kReadOnly) [[unlikely]] {
      return find_handle();
    }
    return handle_;
  }

  // Moves a deferred storage's bytes into `memory` in one copy; `device` is its full name. If that
  // fails, nothing has changed.
  absl::Status place(DeviceMemory& memory, Device device);

  // Copies a range to or from host memory. Reading also works while deferred; neither does on meta.
  absl::Status read(size_t offset, void* to, size_t bytes) const;
  absl::Status write(size_t offset, const void* from, size_t bytes);

  // Internal, from here on. These serve Sconce's own caches, and change without notice.

  // Counts changes, so that whatever was derived from the bytes can tell when it is stale.
  uint32_t version() const { return version_.load(std::memory_order_relaxed); }
  void mark_changed() { version_.store(version() + 1, std::memory_order_relaxed); }

  // Whether the application has a pointer with which it can change the bytes unnoticed.
  bool is_volatile() const { return is_volatile_.load(std::memory_order_relaxed); }
  void mark_volatile();

  // The bytes belong to someone else, so whoever is about to write must first call make_writable(),
  // which gives the storage a copy of its own.
  void mark_read_only() { residence_ = Residence::kReadOnly; }
  absl::Status make_writable() {
    const bool is_shared = residence_ == Residence::kReadOnly || is_mirror();
    return is_shared ? take_own_copy() : absl::OkStatus();
  }

  // Gives up this CPU storage's bytes, and reads those of `original` until it is made writable.
  void mirror(Ref<Storage> original);
  bool is_mirror() const { return residence_ == Residence::kMirror; }
  // The original of a mirror, and else this storage.
  Storage& source() const { return is_mirror() ? *original_ : const_cast<Storage&>(*this); }

  // A storage is blank from mark_blank() until its handle is first taken.
  void mark_blank() { residence_ = Residence::kBlank; }
  bool is_blank() const { return residence_ == Residence::kBlank; }

  // A result that is yet to be computed needs no memory. One that never will be is moved to meta.
  void give_up_memory();
  absl::Status regain_memory();
  void abandon();

  // A storage with no bytes of its own, which point_at() moves about on a device.
  static Ref<Storage> window(DeviceMemory& memory, Device device, size_t bytes);

  // See plan/lineage.h.
  uint64_t lineage() const { return lineage_; }
  void add_lineage(uint64_t layers) { lineage_ |= layers; }

  // What a cache knows of it, as in plan/weight.h. Only the first that is attached stays.
  RefCounted* attachment() const { return attachment_.load(std::memory_order_acquire); }
  void attach(const Ref<RefCounted>& attachment);

  // A large storage that was placed on the CPU can give its pages back while `stand_in`, such as
  // packed weights, holds the same values. The next handle() restores them, for good. Parking does
  // nothing while another thread runs Sconce's code, or once the application has had a pointer.
  static constexpr size_t kLeastBytesToPark = size_t{256} << 10;
  // If it does park, it first calls `fill` with the bytes, which that may drop as it reads them.
  bool park(
      Ref<const StorageSource> stand_in, absl::FunctionRef<void(void*)> fill = [](void*) {});
  bool is_parked() const { return residence_ == Residence::kParked; }
  bool may_be_parked() const { return residence_ >= Residence::kParkable; }
  void pin() const;

  // Numbers the storages of the process in the order in which they were made.
  uint64_t serial() const { return serial_; }
  static uint64_t next_serial();

  // Moves a storage that wrap() or window() made, and so every view of it, to other bytes.
  void point_at(void* data) { handle_ = data; }

  // The attribute that holds this storage, such as "head.weight", for errors. May be empty. On
  // meta only a weight that is still to be bound has one, and whatever was computed from it.
  const std::string& label() const { return label_; }
  void set_label(std::string label) { label_ = std::move(label); }

 private:
  enum class Residence : uint8_t { kFixed, kReadOnly, kMirror, kBlank, kParkable, kParked };

  Storage(Device device, size_t bytes);
  void* find_handle() const;
  Ref<const StorageSource> stand_in() const;
  absl::Status take_own_copy();
  absl::StatusOr<bool> borrow();
  absl::Status check_range(size_t offset, size_t bytes) const;

  Device device_;
  bool owns_handle_ = false;
  mutable std::atomic<Residence> residence_{Residence::kFixed};
  std::atomic<bool> is_volatile_{false};
  std::atomic<uint32_t> version_{0};
  uint64_t serial_;
  size_t size_;
  void* handle_ = nullptr;
  DeviceMemory* memory_ = nullptr;
  Ref<const StorageSource> source_;
  mutable Ref<const StorageSource> stand_in_;  // While parked, or the lender of read-only bytes.
  Ref<Storage> original_;
  std::shared_ptr<const void> owner_;
  std::atomic<RefCounted*> attachment_{nullptr};
  uint64_t lineage_ = 0;
  std::string label_;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_STORAGE_H_
