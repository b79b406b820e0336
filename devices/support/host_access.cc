#include "sconce/devices/support/host_access.h"

#include <atomic>
#include <utility>

#include "sconce/devices/platform/threads.h"

namespace sconce {
namespace {

thread_local const RuntimeScope* innermost = nullptr;
std::atomic<int> threads_in_scopes = 0;

// A child has only the thread that forked.
[[maybe_unused]] const bool kWatchesForks =
    platform::watch_forks({.in_child = [] { threads_in_scopes = innermost == nullptr ? 0 : 1; }});

}  // namespace

RuntimeScope::RuntimeScope(HostAccessWatcher* watcher)
    : watcher_(watcher), outer_(std::exchange(innermost, this)), is_counted_(outer_ == nullptr) {
  if (is_counted_) ++threads_in_scopes;
}

RuntimeScope::RuntimeScope(OnBehalf)
    : watcher_(nullptr), outer_(std::exchange(innermost, this)), is_counted_(false) {}

RuntimeScope::~RuntimeScope() {
  if (is_counted_) --threads_in_scopes;
  innermost = outer_;
}

bool RuntimeScope::is_alone() { return is_active() && threads_in_scopes == 1; }

int RuntimeScope::threads_inside() { return threads_in_scopes.load(std::memory_order_relaxed); }

bool RuntimeScope::is_active() { return innermost != nullptr; }

bool RuntimeScope::minds_reads() {
  return innermost != nullptr && innermost->watcher_ != nullptr &&
         innermost->watcher_->minds_reads();
}

absl::Status RuntimeScope::note_access(const Storage& storage) {
  HostAccessWatcher* watcher = innermost == nullptr ? nullptr : innermost->watcher_;
  if (watcher == nullptr) return absl::OkStatus();
  const RuntimeScope unwatched;
  return watcher->on_host_access(storage);
}

}  // namespace sconce
