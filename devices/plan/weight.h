// What is known of a storage that seldom changes, and what has been made from it.
#ifndef SCONCE_DEVICES_PLAN_WEIGHT_H_
#define SCONCE_DEVICES_PLAN_WEIGHT_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "sconce/devices/plan/key.h"

namespace sconce::plan {

// It is attached to the storage, so all shapes, threads and clones share what it keeps, and that
// goes when the storage does. Any thread may use it.
class Weight final : public RefCounted {
 public:
  // Each kind may take so many times the storage's size, and past that is not kept.
  enum class Derived : uint8_t {
    kPacked,    // The same values, laid out for a kernel.
    kComputed,  // The result of a launch, such as weight normalization's.
  };

  Weight(const Storage& storage, int uses);
  ~Weight() override;

  static void mark_loaded(Storage& storage);    // It is taken for a constant from the start.
  static void mark_computed(Storage& storage);  // The same, but it is packed only if used again.

  // Any other must prove itself by staying unchanged. Null if something else is attached.
  static Weight* of(Storage& storage);

  // Null for any other storage. A mirror has its original's.
  static Weight* find(const Storage& storage);

  // A launch reads it, as a layer's weight or else where it lies.
  void note_use(bool is_layer);

  bool is_constant() const;
  bool is_worth_packing() const;

  // Whether a packed form would take the original's place in memory, and so cost none.
  bool can_be_replaced() const;

  std::shared_ptr<const void> find_derived(const Key& key) const;
  bool has_room_for(Derived kind, size_t bytes) const;

  // It stays until the storage changes or the current memory budget runs short. `replaces` says
  // that the storage is parked behind it, so that it is no mere cache.
  void keep(Derived kind, Key key, std::shared_ptr<const void> value, size_t bytes,
            bool replaces = false);

 private:
  class Shelf;

  const Storage& storage_;
  std::atomic<uint32_t> version_;
  std::atomic<int> uses_;  // Since that version, until they are enough.
  std::atomic<bool> is_read_in_place_ = false;
  const std::shared_ptr<Shelf> shelf_;
};

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_WEIGHT_H_
