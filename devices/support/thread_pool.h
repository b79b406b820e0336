// Splits loops over a fixed number of threads. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_THREAD_POOL_H_
#define SCONCE_DEVICES_SUPPORT_THREAD_POOL_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace sconce {

// A module's claim on the workers that the whole process shares: each of its loops runs on at most
// size() threads, of which the caller is one. Any thread may run loops. A nested one gets no help.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // Calls task(i, thread) for each i in [0, count). `thread` is in [0, size()), and no two tasks of
  // this loop that run at once have the same.
  void run(int64_t count, absl::FunctionRef<void(int64_t, int)> task) const;

 private:
  const int size_;
};

// These take a null pool as a single thread.
int thread_count(const ThreadPool* pool);
void run_tasks(ThreadPool* pool, int64_t count, absl::FunctionRef<void(int64_t, int)> task);

// Calls body(begin, end) on ranges that cover [0, count), split no finer than `grain`.
void parallel_for(ThreadPool* pool, int64_t count, int64_t grain,
                  absl::FunctionRef<void(int64_t, int64_t)> body);

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_THREAD_POOL_H_
