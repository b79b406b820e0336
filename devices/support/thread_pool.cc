#include "sconce/devices/support/thread_pool.h"

#include <algorithm>

#include "sconce/devices/support/shared_loop.h"
#include "sconce/devices/support/workers.h"

namespace sconce {

ThreadPool::ThreadPool(int threads) : size_(std::clamp(threads, 1, kMostThreads)) {
  workers::add_user();
}

ThreadPool::~ThreadPool() { workers::remove_user(); }

void ThreadPool::run(int64_t count, absl::FunctionRef<void(int64_t, int)> task) const {
  if (count <= 1 || size_ == 1 || SharedLoop::is_inside()) return run_tasks(nullptr, count, task);
  SharedLoop loop(count, static_cast<int>(std::min<int64_t>(count, size_)), task);
  workers::run(loop);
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
