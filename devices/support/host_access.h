// Notices when the host reaches a storage's bytes other than through a primitive. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_HOST_ACCESS_H_
#define SCONCE_DEVICES_SUPPORT_HOST_ACCESS_H_

#include "absl/status/status.h"

namespace sconce {

class Storage;

class HostAccessWatcher {
 public:
  virtual ~HostAccessWatcher() = default;
  // Before the bytes are read or written, or a pointer to them is handed out. An error means that
  // they are not there.
  virtual absl::Status on_host_access(const Storage& storage) = 0;

  // Whether a read would spoil what it is making.
  virtual bool minds_reads() const { return false; }
};

// While it lives, this thread runs Sconce's own code, which keeps no pointer into a storage.
// `watcher` replaces that of any enclosing scope.
class RuntimeScope {
 public:
  explicit RuntimeScope(HostAccessWatcher* watcher = nullptr);
  // For a worker, which only ever acts for a thread that has a scope of its own.
  struct OnBehalf {};
  explicit RuntimeScope(OnBehalf);
  RuntimeScope(const RuntimeScope&) = delete;
  ~RuntimeScope();

  static bool is_active();
  static bool is_alone();  // Whether this thread, and no other, is in one.
  static int threads_inside();
  static bool minds_reads();  // An operator then does without those that only save it time.
  static absl::Status note_access(const Storage& storage);

 private:
  HostAccessWatcher* watcher_;
  const RuntimeScope* outer_;
  bool is_counted_;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_HOST_ACCESS_H_
