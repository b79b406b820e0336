#include "sconce/devices/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "sconce/devices/host_access.h"
#include "sconce/devices/interruption.h"

namespace sconce {
namespace {

// Longer than the gaps between a model's operators, and short enough to cost an idle process
// little.
constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr int kSpinsBetweenChecks = 128;
constexpr int kMostThreads = 1024;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int size) : seats_(size) {}

  ~Workers() {
    stopping_ = true;
    publish(0);
    for (int i = 1; i <= started_; ++i) pthread_join(seats_[i].thread, nullptr);
  }

  bool try_run(int64_t count, absl::FunctionRef<void(int64_t, int)> task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (task_ == nullptr) start();
    task_ = &task;
    interruption_ = Interruption::current();
    const int64_t size = std::ssize(seats_);
    for (int64_t i = 0; i < size; ++i) {
      seats_[i].next.store((count * i + size - 1) / size, std::memory_order_relaxed);
      seats_[i].end = (count * (i + 1) + size - 1) / size;
    }
    publish(kOpen);
    work(0);
    // Only threads that joined are waited for, so one that is asleep or preempted delays nothing.
    state_.fetch_and(~kOpen);
    for (int spins = 1; (state_.load() & kJoinedMask) != 0; ++spins) {
      spins % kSpinsBetweenChecks == 0 ? std::this_thread::yield() : relax();
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // state_ holds the loop's number, whether it may still be joined, and how many are in it.
  static constexpr uint64_t kOpen = uint64_t{1} << 16;
  static constexpr uint64_t kJoinedMask = kOpen - 1;
  static constexpr uint64_t kNextLoop = kOpen << 1;

  struct alignas(64) Seat {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
    Workers* workers = nullptr;
    pthread_t thread{};
  };

  // If the system refuses a thread, the others take over its share.
  void start() {
    const auto entry = [](void* argument) -> void* {
      auto* seat = static_cast<Seat*>(argument);
      seat->workers->serve(static_cast<int>(seat - seat->workers->seats_.data()));
      return nullptr;
    };
    while (started_ + 1 < std::ssize(seats_)) {
      Seat& seat = seats_[started_ + 1];
      seat.workers = this;
      if (pthread_create(&seat.thread, nullptr, entry, &seat) != 0) return;
      ++started_;
    }
  }

  void publish(uint64_t flags) {
    state_.fetch_add(kNextLoop + flags);
    if (sleepers_.load() == 0) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void work(int thread) {
    for (size_t turn = 0; turn < seats_.size(); ++turn) {
      Seat& seat = seats_[(thread + turn) % seats_.size()];
      while (seat.next.load(std::memory_order_relaxed) < seat.end) {
        const int64_t i = seat.next.fetch_add(1, std::memory_order_relaxed);
        if (i < seat.end) (*task_)(i, thread);
      }
    }
  }

  void wait_for_loop_after(uint64_t loop) {
    const auto has_begun = [&] { return state_.load() / kNextLoop != loop; };
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int i = 0; i < kSpinsBetweenChecks; ++i) {
        if (has_begun()) return;
        relax();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, has_begun);
    --sleepers_;
  }

  void serve(int thread) {
    const RuntimeScope scope(RuntimeScope::OnBehalf{});
    uint64_t loop = 0;
    while (!stopping_) {
      wait_for_loop_after(loop);
      uint64_t state = state_.load();
      while ((state & kOpen) != 0 && !state_.compare_exchange_weak(state, state + 1)) {
      }
      loop = state / kNextLoop;
      if ((state & kOpen) == 0) continue;
      const Interruption::Scope shared(interruption_);
      work(thread);
      state_.fetch_sub(1);
    }
  }

  std::vector<Seat> seats_;
  int started_ = 0;
  const absl::FunctionRef<void(int64_t, int)>* task_ = nullptr;
  Interruption* interruption_ = nullptr;
  std::atomic<bool> busy_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<int> sleepers_{0};
  alignas(64) std::atomic<uint64_t> state_{0};
  alignas(64) std::mutex mutex_;
  std::condition_variable wake_;
};

ThreadPool::ThreadPool(int threads)
    : size_(std::clamp(threads, 1, kMostThreads)), workers_(std::make_unique<Workers>(size_)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int64_t count, absl::FunctionRef<void(int64_t, int)> task) {
  if (count > 1 && size_ > 1 && workers_->try_run(count, task)) return;
  for (int64_t i = 0; i < count; ++i) task(i, 0);
}

int ThreadPool::available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int thread_count(const ThreadPool* pool) { return pool == nullptr ? 1 : pool->size(); }

void run_tasks(ThreadPool* pool, int64_t count, absl::FunctionRef<void(int64_t, int)> task) {
  if (pool != nullptr) return pool->run(count, task);
  for (int64_t i = 0; i < count; ++i) task(i, 0);
}

void parallel_for(ThreadPool* pool, int64_t count, int64_t grain,
                  absl::FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  // A few parts for each thread even out their speeds; equal numbers keep the shares equal.
  constexpr int64_t kPartsPerThread = 2;
  const int64_t threads = thread_count(pool);
  int64_t parts = std::min(count / std::max<int64_t>(grain, 1), threads * kPartsPerThread);
  if (threads == 1 || parts <= 1) return body(0, count);
  if (parts > threads) parts -= parts % threads;
  const auto edge = [&](int64_t part) {
    return count / parts * part + std::min(part, count % parts);
  };
  pool->run(parts, [&](int64_t part, int) { body(edge(part), edge(part + 1)); });
}

}  // namespace sconce
