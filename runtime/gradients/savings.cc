#include "sconce/runtime/gradients/savings.h"

#include <algorithm>
#include <map>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/mutex.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::gradients {

namespace {

// For each storage, the latest run of versions between which every change is to be overlooked.
class OverlookedChanges {
 public:
  void add(const Storage& storage, uint32_t since) {
    constexpr size_t kMostStorages = 1 << 16;  // Nothing says when one has gone.
    const std::lock_guard lock(mutex_);
    if (runs_.size() == kMostStorages) runs_.clear();
    const auto [run, is_new] = runs_.try_emplace(storage.serial());
    if (is_new || run->second.last != since) run->second.first = since;
    run->second.last = storage.version();
  }

  bool covers(const Storage& storage, uint32_t since) {
    const std::lock_guard lock(mutex_);
    const auto run = runs_.find(storage.serial());
    return run != runs_.end() && run->second.first <= since &&
           run->second.last == storage.version();
  }

 private:
  struct Run {
    uint32_t first = 0;
    uint32_t last = 0;
  };

  Mutex mutex_;
  std::map<uint64_t, Run> runs_;
};

OverlookedChanges& overlooked() {
  static auto* const changes = new OverlookedChanges;
  return *changes;
}

}  // namespace

void overlook_changes(const Storage& storage, uint32_t since) { overlooked().add(storage, since); }

void SavedTensor::hold(const Tensor& tensor) {
  alias_ = detached(tensor);
  was_volatile_ = tensor.storage()->is_volatile();
  version_ = tensor.storage()->version();
}

absl::StatusOr<Tensor> SavedTensor::get() const {
  const Storage& storage = *alias_.storage();
  // Handing out a pointer counts as one change, though it is most often only to read a result.
  const uint32_t expected = version_ + (storage.is_volatile() && !was_volatile_ ? 1 : 0);
  if (storage.version() == expected || overlooked().covers(storage, version_)) return alias_;
  return failed_precondition("it needs ", storage.label().empty() ? "a tensor" : storage.label(),
                             ", ", alias_,
                             ", which has been changed in place since the call that used it. Take "
                             "the gradient first, or change a copy");
}

std::shared_ptr<const SavedTensor> Savings::save(const Tensor& tensor) {
  if (until_forgetting_-- == 0) forget_dropped();
  auto saved = std::make_shared<SavedTensor>(tensor);
  by_serial_[tensor.storage()->serial()].push_back(saved);
  return saved;
}

void Savings::forget_dropped() {
  constexpr size_t kLeastInterval = 1024;
  until_forgetting_ = kLeastInterval;
  for (auto entry = by_serial_.begin(); entry != by_serial_.end();) {
    auto& list = entry->second;
    list.erase(std::remove_if(list.begin(), list.end(), [](auto& one) { return one.expired(); }),
               list.end());
    until_forgetting_ += list.size();
    list.empty() ? by_serial_.erase(entry++) : static_cast<void>(++entry);
  }
}

absl::Status Savings::protect_from_write(Context& context, const Storage& storage) {
  const auto entry = by_serial_.find(storage.serial());
  if (entry == by_serial_.end()) return absl::OkStatus();
  Tensor original;
  Tensor copy;
  for (const std::weak_ptr<SavedTensor>& candidate : entry->second) {
    const std::shared_ptr<SavedTensor> saved = candidate.lock();
    if (saved == nullptr) continue;
    if (!original.defined() || original.dtype() != saved->alias_.dtype() ||
        !is_same_view(original, saved->alias_)) {
      original = saved->alias_;
      SCONCE_ASSIGN_OR_RETURN(copy, prim::clone(context, original));
    }
    saved->hold(copy);
  }
  by_serial_.erase(entry);
  return absl::OkStatus();
}

}  // namespace sconce::gradients
