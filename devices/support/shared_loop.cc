#include "sconce/devices/support/shared_loop.h"

namespace sconce {
namespace {

thread_local bool is_in_loop = false;

}  // namespace

SharedLoop::SharedLoop(int64_t turns, int seats, absl::FunctionRef<void(int64_t, int)> task)
    : task_(task), seat_count_(seats) {
  const auto edge = [&](int64_t seat) { return (turns * seat + seats - 1) / seats; };
  for (int i = 0; i < seats; ++i) seats_[i] = {edge(i), edge(i + 1), i == 0 ? 1 : 0};
}

bool SharedLoop::is_inside() { return is_in_loop; }

void SharedLoop::work(int seat) {
  is_in_loop = true;
  for (int i = 0; i < seat_count_; ++i) {
    Seat& share = seats_[(seat + i) % seat_count_];
    while (__atomic_load_n(&share.next, __ATOMIC_RELAXED) < share.end) {
      const int64_t turn = __atomic_fetch_add(&share.next, 1, __ATOMIC_RELAXED);
      if (turn < share.end) task_(turn, seat);
    }
  }
  is_in_loop = false;
}

void SharedLoop::help(int worker) {
  for (int i = 1; i <= seat_count_; ++i) {
    const int seat = (worker + i) % seat_count_;  // The same one each time, if that is free.
    if (__atomic_exchange_n(&seats_[seat].is_taken, 1, __ATOMIC_RELAXED) != 0) continue;
    const Interruption::Scope shared(interruption_);
    return work(seat);
  }
}

}  // namespace sconce
