// A prepared call on one thread takes no lock and makes no system call.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sconce/runtime/prepare.h"
#include "sconce/tests/runtime/helpers.h"

namespace {

thread_local int locks_taken = 0;

}  // namespace

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  ++locks_taken;
  static int (*next)(pthread_mutex_t*) = nullptr;
  if (next == nullptr) next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, __func__));
  return next(mutex);
}

namespace sconce::test {
namespace {

// From here on, any system call but exit ends the process with SIGSYS.
bool forbid_system_calls() {
  sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const sock_fprog program = {std::size(filter), filter};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

[[noreturn]] void run_confined(std::string_view method, Ints result_sizes) {
  const Module module = must(jit_load(fixture("planned"), {.threads = 1}));
  const Value x = must(Tensor::full({2, 8, 6, 7}, 0.5));
  const Tensor output = must(Tensor::empty(result_sizes));
  PreparedCall call = must(prepare(module, method, {x}));
  if (locks_taken == 0 || !forbid_system_calls()) _exit(3);
  locks_taken = 0;
  for (int i = 0; i < 100; ++i) {
    if (!call.run({x}, {output}).ok()) _exit(2);
  }
  _exit(locks_taken == 0 ? 0 : 1);
}

TEST(RealTime, APreparedCallTakesNoLockAndMakesNoSystemCall) {
  EXPECT_EXIT(run_confined("forward", {2, 3}), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(run_confined("stream", {1, 42, 5}), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace sconce::test
