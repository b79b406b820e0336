// A loop whose turns several threads take. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_SHARED_LOOP_H_
#define SCONCE_DEVICES_SUPPORT_SHARED_LOOP_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "sconce/devices/support/interruption.h"

namespace sconce {

inline constexpr int kMostThreads = 256;

// Each seat has a share of the turns. Its thread starts on that, so that equal loops find their
// data in its cache, and then helps the others. So the loop ends even if seats stay empty.
class SharedLoop {
 public:
  // The thread that makes it has seat 0. `task` is given a turn and a seat.
  SharedLoop(int64_t turns, int seats, absl::FunctionRef<void(int64_t, int)> task);

  int seats() const { return seat_count_; }

  // Whether this thread is running a task of some loop.
  static bool is_inside();

  // Both return once no turn is left to begin. help() also does if every seat is taken.
  void work(int seat);
  void help(int worker);

 private:
  // Plain numbers, used atomically, so that only the seats of this loop need initialising.
  struct alignas(64) Seat {
    int64_t next;
    int64_t end;
    int32_t is_taken;
  };

  const absl::FunctionRef<void(int64_t, int)> task_;
  Interruption* const interruption_ = Interruption::current();
  const int seat_count_;
  Seat seats_[kMostThreads];
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_SHARED_LOOP_H_
