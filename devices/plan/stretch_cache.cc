#include "sconce/devices/plan/stretch_cache.h"

#include <mutex>

namespace sconce::plan {
namespace {

constexpr size_t kBytesPerLaunch = 2048;  // Compiled, and with its key, roughly.
constexpr size_t kMostLaunches = 8192;
constexpr size_t kMostRemembered = 4096;

}  // namespace

bool StretchCache::note_sizes(uint64_t hash) {
  const std::lock_guard lock(mutex_);
  if (known_sizes_.size() == kMostRemembered) known_sizes_.clear();
  return !known_sizes_.insert(hash).second;
}

std::shared_ptr<Executable> StretchCache::take(const Key& key, uint64_t hash) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(hash);
  if (found == entries_.end() || found->second.idle.empty() || found->second.key != key)
    return nullptr;
  Entry& entry = found->second;
  entry.is_in_use = true;
  std::shared_ptr<Executable> executable = std::move(entry.idle.back());
  entry.idle.pop_back();
  return executable;
}

void StretchCache::give_back(Key key, uint64_t hash, size_t launches, bool is_costly,
                             std::shared_ptr<Executable> executable) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(hash); found != entries_.end()) {
    if (found->second.key == key) found->second.idle.push_back(std::move(executable));
    return;
  }
  if (seen_once_.size() == kMostRemembered) seen_once_.clear();
  if ((!is_costly && seen_once_.insert(hash).second) || !make_room(launches)) return;
  std::shared_ptr<const void> charge;
  if (MemoryBudget* budget = MemoryBudget::current()) {
    charge = budget->take(launches * kBytesPerLaunch, MemoryBudget::Use::kCached).value_or(nullptr);
    if (charge == nullptr) return;
  }
  launches_ += launches;
  entries_[hash] = {std::move(key), launches, std::move(charge), {std::move(executable)}};
}

bool StretchCache::make_room(size_t launches) {
  if (launches_ + launches <= kMostLaunches) return true;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (std::exchange(entry->second.is_in_use, false)) {
      ++entry;
    } else {
      launches_ -= entry->second.launches;
      entries_.erase(entry++);
    }
  }
  return launches_ + launches <= kMostLaunches;
}

void StretchCache::give_way() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
  launches_ = 0;
}

}  // namespace sconce::plan
