// A lock that a forked child never finds held. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_MUTEX_H_
#define SCONCE_DEVICES_SUPPORT_MUTEX_H_

#include <mutex>

namespace sconce {

// A child has only the thread that forked, so a lock that another held would stay held, over data
// that is half changed. fork() therefore waits until no thread holds a Mutex. Hold one briefly, and
// never around a callback or a driver, which may fork.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_MUTEX_H_
