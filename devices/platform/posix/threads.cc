#include "sconce/devices/platform/threads.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <thread>

#include "sconce/devices/platform/posix/cgroup.h"

namespace sconce::platform {
namespace {

#ifdef __APPLE__

// macOS pins no thread.
int cores_of_process() { return 0; }
void unpin(pthread_t thread, int cores_wanted) {}
void name_this_thread(const char* name) { pthread_setname_np(name); }

#else

// Empty if the machine has more cores than the set can hold.
cpu_set_t cores_of_main_thread() {
  cpu_set_t cores = {};
  sched_getaffinity(getpid(), sizeof cores, &cores);
  return cores;
}

const cpu_set_t kCoresAtStart = cores_of_main_thread();

int cores_of_process() {
  const cpu_set_t cores = cores_of_main_thread();
  return CPU_COUNT(&cores);
}

void unpin(pthread_t thread, int cores_wanted) {
  cpu_set_t cores = cores_of_main_thread();
  if (CPU_COUNT(&cores) < cores_wanted) CPU_OR(&cores, &cores, &kCoresAtStart);
  // A new thread may be queued behind its busy creator, and wait milliseconds for an idle core to
  // take it. A moment without this core moves it at once. If either call fails, it still works.
  cpu_set_t others = cores;
  if (const int own = sched_getcpu(); own >= 0) CPU_CLR(own, &others);
  pthread_setaffinity_np(thread, sizeof others, &others);
  pthread_setaffinity_np(thread, sizeof cores, &cores);
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

#endif

}  // namespace

bool Thread::start(void (*entry)(void*), void* argument, const Options& options) {
  entry_ = entry;
  argument_ = argument;
  name_ = options.name;
  const auto run = [](void* self) -> void* {
    const auto* thread = static_cast<const Thread*>(self);
    name_this_thread(thread->name_);
    thread->entry_(thread->argument_);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, options.stack_bytes);
  // The host's crash handlers still see faults.
  sigset_t blocked;
  sigset_t callers_mask;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &callers_mask);
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, &attributes, run, this) == 0;
  pthread_sigmask(SIG_SETMASK, &callers_mask, nullptr);
  pthread_attr_destroy(&attributes);
  if (has_started) unpin(thread, options.cores_wanted);
  handle_ = std::bit_cast<uintptr_t>(thread);
  return has_started;
}

void Thread::join() { pthread_join(std::bit_cast<pthread_t>(handle_), nullptr); }

int usable_cores() {
  static const std::optional<int> quota = cgroup_cpu_quota();
  int count = cores_of_process();
  if (count == 0) count = static_cast<int>(std::thread::hardware_concurrency());
  return std::min(count, quota.value_or(count));
}

bool watch_forks(const ForkHandlers& handlers) {
  return pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child) == 0;
}

}  // namespace sconce::platform
