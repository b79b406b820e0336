#include "sconce/devices/host_access.h"

namespace sconce {
namespace {

thread_local const RuntimeScope* innermost = nullptr;

}  // namespace

RuntimeScope::RuntimeScope(HostAccessWatcher* watcher) : watcher_(watcher), outer_(innermost) {
  innermost = this;
}

RuntimeScope::~RuntimeScope() { innermost = outer_; }

bool RuntimeScope::is_active() { return innermost != nullptr; }

void RuntimeScope::note_access(const Storage& storage) {
  HostAccessWatcher* watcher = innermost == nullptr ? nullptr : innermost->watcher_;
  if (watcher == nullptr) return;
  const RuntimeScope unwatched;
  watcher->on_host_access(storage);
}

}  // namespace sconce
