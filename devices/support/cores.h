// How much of the machine this process may use. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_CORES_H_
#define SCONCE_DEVICES_SUPPORT_CORES_H_

#include <pthread.h>

#include <optional>
#include <string>

namespace sconce {

// The least of: the cores that the process may run on, its cgroup's quota, and OMP_NUM_THREADS.
// The first is the main thread's affinity, so a caller that has pinned itself changes nothing.
int default_thread_count();

// The tightest quota of this process's cgroup and those above it, in cores, rounded up. `root` is
// put before each path.
std::optional<int> cgroup_cpu_quota(const std::string& root = "");

// Lets a new thread run wherever the process may, not only where its creator does. If the main
// thread has narrowed itself to fewer than `threads` cores, those that it began with count too.
void unpin(pthread_t thread, int threads);

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_CORES_H_
