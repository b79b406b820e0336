// Splits loops over a fixed number of threads. Internal.
#ifndef SCONCE_DEVICES_THREAD_POOL_H_
#define SCONCE_DEVICES_THREAD_POOL_H_

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace sconce {

// The caller is one of the threads; the others start on first use. Between loops they spin briefly
// and then sleep. A loop that finds the pool busy, nested or from another thread, runs by itself.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return size_; }

  // Calls task(i, thread) for each i in [0, count), with `thread` in [0, size()). Thread t starts
  // on the t-th share of the range, so that equal loops find their data in its cache, and then
  // helps the others.
  void run(int64_t count, absl::FunctionRef<void(int64_t, int)> task);

  // The cores that this process may use.
  static int available_cores();

 private:
  class Workers;
  const int size_;
  const std::unique_ptr<Workers> workers_;
};

// These take a null pool as a single thread.
int thread_count(const ThreadPool* pool);
void run_tasks(ThreadPool* pool, int64_t count, absl::FunctionRef<void(int64_t, int)> task);

// Calls body(begin, end) on ranges that cover [0, count), split no finer than `grain`.
void parallel_for(ThreadPool* pool, int64_t count, int64_t grain,
                  absl::FunctionRef<void(int64_t, int64_t)> body);

}  // namespace sconce

#endif  // SCONCE_DEVICES_THREAD_POOL_H_
