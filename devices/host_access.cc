#include "sconce/devices/host_access.h"

#include <atomic>
#include <utility>

namespace sconce {
namespace {

thread_local const RuntimeScope* innermost = nullptr;
std::atomic<int> threads_inside = 0;

}  // namespace

RuntimeScope::RuntimeScope(HostAccessWatcher* watcher)
    : watcher_(watcher), outer_(std::exchange(innermost, this)), is_counted_(outer_ == nullptr) {
  if (is_counted_) ++threads_inside;
}

RuntimeScope::RuntimeScope(OnBehalf)
    : watcher_(nullptr), outer_(std::exchange(innermost, this)), is_counted_(false) {}

RuntimeScope::~RuntimeScope() {
  if (is_counted_) --threads_inside;
  innermost = outer_;
}

bool RuntimeScope::is_alone() { return is_active() && threads_inside == 1; }

bool RuntimeScope::is_active() { return innermost != nullptr; }

void RuntimeScope::note_access(const Storage& storage) {
  HostAccessWatcher* watcher = innermost == nullptr ? nullptr : innermost->watcher_;
  if (watcher == nullptr) return;
  const RuntimeScope unwatched;
  watcher->on_host_access(storage);
}

}  // namespace sconce
