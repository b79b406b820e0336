#include "sconce/devices/plan/weight.h"

#include <algorithm>
#include <mutex>
#include <typeinfo>

#include "absl/container/flat_hash_map.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce::plan {
namespace {

// State is read a few times between its changes, and packing it would be wasted.
constexpr int kUsesToBeConstant = 16;
constexpr int kUsesToBePacked = kUsesToBeConstant + 1;

constexpr size_t kBytesOfAnEntry = 256;

}  // namespace

class Weight::Shelf final : public Cache, public std::enable_shared_from_this<Shelf> {
 public:
  std::shared_ptr<const void> find(const Key& key) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second.value;
  }

  size_t bytes_of(Derived kind) const { return bytes_[static_cast<int>(kind)]; }

  void add(Derived kind, Key key, std::shared_ptr<const void> value, size_t bytes, bool replaces) {
    MemoryBudget* const budget = MemoryBudget::current();
    const std::lock_guard lock(mutex_);
    if (!entries_.try_emplace(std::move(key), Entry{std::move(value), replaces}).second) return;
    bytes_[static_cast<int>(kind)] += bytes + kBytesOfAnEntry;
    if (budget != nullptr && std::exchange(enlisted_with_, budget) != budget)
      budget->enlist(weak_from_this());
  }

  void give_way() override { empty(/*keeps_stand_ins=*/true); }

  void empty(bool keeps_stand_ins) {
    const std::lock_guard lock(mutex_);
    absl::erase_if(entries_,
                   [=](const auto& entry) { return !(keeps_stand_ins && entry.second.replaces); });
    for (std::atomic<size_t>& total : bytes_) total = 0;
  }

 private:
  struct Entry {
    std::shared_ptr<const void> value;
    bool replaces;
  };

  mutable Mutex mutex_;
  absl::flat_hash_map<Key, Entry> entries_;
  std::atomic<size_t> bytes_[2] = {};
  const MemoryBudget* enlisted_with_ = nullptr;  // Only ever compared.
};

Weight::Weight(const Storage& storage, int uses)
    : storage_(storage),
      version_(storage.version()),
      uses_(uses),
      shelf_(std::make_shared<Shelf>()) {}

Weight::~Weight() = default;

void Weight::mark_loaded(Storage& storage) {
  if (storage.source().attachment() == nullptr)
    storage.attach(make_ref<Weight>(storage, kUsesToBePacked));
}

void Weight::mark_computed(Storage& storage) {
  storage.attach(make_ref<Weight>(storage, kUsesToBeConstant - 1));
}

Weight* Weight::of(Storage& storage) {
  if (storage.source().attachment() == nullptr)
    storage.source().attach(make_ref<Weight>(storage.source(), 0));
  return find(storage);
}

Weight* Weight::find(const Storage& storage) {
  // Every operand of every launch comes here, and this is quicker than a dynamic_cast.
  RefCounted* attached = storage.source().attachment();
  return attached != nullptr && typeid(*attached) == typeid(Weight) ? static_cast<Weight*>(attached)
                                                                    : nullptr;
}

void Weight::note_use(bool is_layer) {
  if (!is_layer && !is_read_in_place_) is_read_in_place_ = true;
  if (version_ != storage_.version()) {
    uses_ = 0;
    version_ = storage_.version();
    shelf_->empty(/*keeps_stand_ins=*/false);
  } else if (uses_ < kUsesToBePacked) {
    ++uses_;
  }
}

bool Weight::is_constant() const {
  return version_ == storage_.version() && uses_ >= kUsesToBeConstant && !storage_.is_volatile();
}

bool Weight::is_worth_packing() const { return is_constant() && uses_ >= kUsesToBePacked; }

bool Weight::can_be_replaced() const { return storage_.may_be_parked() && !is_read_in_place_; }

std::shared_ptr<const void> Weight::find_derived(const Key& key) const { return shelf_->find(key); }

bool Weight::has_room_for(Derived kind, size_t bytes) const {
  // Every packing of a convolution together takes about seven times its weights.
  const size_t multiple = kind == Derived::kPacked ? 8 : 2;
  constexpr size_t kAllowance = size_t{16} << 10;
  return shelf_->bytes_of(kind) + bytes <= multiple * std::max(storage_.size(), bytes) + kAllowance;
}

void Weight::keep(Derived kind, Key key, std::shared_ptr<const void> value, size_t bytes,
                  bool replaces) {
  if (replaces || has_room_for(kind, bytes))
    shelf_->add(kind, std::move(key), std::move(value), bytes, replaces);
}

}  // namespace sconce::plan
