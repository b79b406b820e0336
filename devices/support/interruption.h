// Lets long work notice a deadline or a cancellation. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_INTERRUPTION_H_
#define SCONCE_DEVICES_SUPPORT_INTERRUPTION_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "absl/status/status.h"

namespace sconce {

// Once it has struck, it stays so.
class Interruption {
 public:
  // While it lives, `interruption`, which may be null, applies to this thread and to the workers
  // that help it.
  class Scope {
   public:
    explicit Scope(Interruption* interruption);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Interruption* outer_;
  };

  static Interruption* current();

  // Any thread may call these. Only the first looks again.
  absl::Status poll();
  absl::Status status() const;

 protected:
  ~Interruption() = default;

 private:
  virtual absl::Status look() const = 0;

  std::atomic<bool> has_struck_ = false;
  std::once_flag first_strike_;
  absl::Status status_;
};

// A kernel that hears yes may return with anything in its outputs, and its launch then fails.
bool is_interrupted();

// Calls body(begin, end), in pieces of `step` if there is an interruption to look for between them.
template <typename Body>
void until_interrupted(int64_t begin, int64_t end, int64_t step, const Body& body) {
  if (Interruption::current() == nullptr) step = end - begin;
  while (begin < end) {
    const int64_t next = begin + std::clamp<int64_t>(step, 1, end - begin);
    body(begin, next);
    begin = next < end && is_interrupted() ? end : next;
  }
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_INTERRUPTION_H_
