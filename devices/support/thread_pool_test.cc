#include "sconce/devices/support/thread_pool.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <deque>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/support/cores.h"
#include "sconce/devices/support/mutex.h"

namespace sconce {
namespace {

bool eventually(absl::FunctionRef<bool()> holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

// A letter for each worker: R while it runs, S while it sleeps.
std::string worker_states() {
  std::string states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name, state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    if (name == "(sconce-worker)") states += state;
  }
  return states;
}

// Runs a loop that ends only once a worker has called `action` in it.
bool run_on_a_worker(
    const ThreadPool& pool, absl::FunctionRef<void()> action = [] {}) {
  std::atomic<bool> has_run = false;
  pool.run(2, [&](int64_t, int thread) {
    if (thread == 0) {
      eventually([&] { return has_run.load(); });
    } else if (!has_run) {
      action();
      has_run = true;
    }
  });
  return has_run;
}

cpu_set_t cores_of_this_thread() {
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

void pin_this_thread() {
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

TEST(ThreadPoolTest, ConcurrentAndNestedLoopsTakeEachTurnOnceOnSeatsOfTheirOwn) {
  const auto call = [](int threads) {
    const ThreadPool pool(threads);
    for (int count = 0; count < 300; ++count) {
      std::vector<std::atomic<int>> turns(count);
      std::vector<std::atomic<int>> occupants(threads);
      pool.run(count, [&](int64_t i, int thread) {
        EXPECT_EQ(++occupants.at(thread), 1);
        pool.run(2, [&](int64_t, int) { ++turns[i]; });
        --occupants[thread];
      });
      for (const std::atomic<int>& taken : turns) ASSERT_EQ(taken, 2);
    }
  };
  const std::jthread callers[] = {std::jthread(call, 2), std::jthread(call, 3),
                                  std::jthread(call, 5)};
}

TEST(ThreadPoolTest, PoolsShareWorkersThatSleepWhenIdleAndEndWithTheLastPool) {
  std::deque<ThreadPool> pools;
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(run_on_a_worker(pools.emplace_back(2)));
  EXPECT_TRUE(eventually([] { return worker_states() == "S"; })) << worker_states();
  pools.clear();
  EXPECT_TRUE(eventually([] { return worker_states().empty(); }));
}

TEST(ThreadPoolTest, ABusyCallerDoesNotKeepTheWorkersFromAnother) {
  const ThreadPool pool(default_thread_count() + 1);
  const std::jthread busy([&pool](const std::stop_token& stop) {
    while (!stop.stop_requested()) pool.run(1000, [](int64_t, int) { std::this_thread::yield(); });
  });
  for (int i = 0; i < 20; ++i) EXPECT_TRUE(run_on_a_worker(pool));
}

TEST(ThreadPoolTest, WorkersTakeNothingFromTheCallerThatStartedThem) {
  const cpu_set_t allowed = cores_of_this_thread();
  const int count = default_thread_count();
  const auto expect_a_fresh_worker = [&allowed] {
    pin_this_thread();
    std::fesetround(FE_UPWARD);
    EXPECT_TRUE(run_on_a_worker(ThreadPool(2), [&allowed] {
      const cpu_set_t cores = cores_of_this_thread();
      EXPECT_TRUE(CPU_EQUAL(&cores, &allowed));
      EXPECT_EQ(std::fegetround(), FE_TONEAREST);
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_TRUE(sigismember(&blocked, SIGINT));
    }));
    std::fesetround(FE_TONEAREST);
  };
  std::thread([&] {
    expect_a_fresh_worker();
    EXPECT_EQ(default_thread_count(), count);
  }).join();
  expect_a_fresh_worker();
  EXPECT_EQ(default_thread_count(), 1);  // Now the whole process is pinned.
  sched_setaffinity(0, sizeof allowed, &allowed);
}

TEST(ForkTest, AChildHasWorkersAndFreeLocksWhateverOtherThreadsWereDoing) {
  auto pool = std::make_unique<ThreadPool>(2);
  Mutex mutex;
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pool->run(8, [&](int64_t, int) {
        const std::lock_guard lock(mutex);
        std::this_thread::yield();
      });
    }
  });
  const auto child = [&] {
    alarm(30);
    const std::lock_guard lock(mutex);
    const bool has_worker = run_on_a_worker(*pool);
    pool.reset();
    _exit(has_worker && run_on_a_worker(ThreadPool(3)) ? 0 : 1);
  };
  for (int i = 0; i < 20; ++i) {
    const pid_t id = fork();
    if (id == 0) child();
    int status = -1;
    waitpid(id, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace sconce
