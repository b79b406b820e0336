#include "sconce/devices/support/stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace sconce {
namespace {

constexpr size_t kSpareBytes = size_t{4} << 20;
constexpr size_t kGuardBytes = size_t{64} << 10;  // The largest page of any system.

struct Extent {
  uintptr_t low = 0;
  uintptr_t high = 0;  // 0 until it is known.
};

// Pages that are never touched cost nothing.
class SpareStack {
 public:
  static std::unique_ptr<SpareStack> map() {
    void* pages = mmap(nullptr, kSpareBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    mprotect(pages, kGuardBytes, PROT_NONE);
    return std::make_unique<SpareStack>(pages);
  }

  explicit SpareStack(void* pages) : pages_(pages) {}
  SpareStack(const SpareStack&) = delete;
  ~SpareStack() { munmap(pages_, kSpareBytes); }

  Extent extent() const {
    const auto start = reinterpret_cast<uintptr_t>(pages_);
    return {start + kGuardBytes, start + kSpareBytes};
  }

  void run(const absl::FunctionRef<void()>& work) {
    // makecontext passes on nothing as wide as a pointer.
    thread_local const absl::FunctionRef<void()>* starting = nullptr;
    starting = &work;
    getcontext(&callee_);
    callee_.uc_stack = {.ss_sp = pages_, .ss_size = kSpareBytes};
    callee_.uc_link = &caller_;
    const auto start = [] { (*std::exchange(starting, nullptr))(); };
    makecontext(&callee_, start, 0);
    swapcontext(&caller_, &callee_);
  }

  std::unique_ptr<SpareStack> next_idle;

 private:
  void* const pages_;
  ucontext_t caller_ = {};
  ucontext_t callee_ = {};
};

thread_local Extent current_stack;

// A thread's destructors may still call Sconce after its spares are gone.
thread_local bool keeps_spares = true;

struct IdleStacks {
  ~IdleStacks() { keeps_spares = false; }

  std::unique_ptr<SpareStack> first;
};

Extent stack_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {1, 1};
  void* low = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &low, &bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + bytes};
}

// A coroutine's stack lies outside its thread's, and is taken to be small.
bool has_room() {
  if (current_stack.high == 0) current_stack = stack_of_this_thread();
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return here < current_stack.high && here > current_stack.low + kStackRoom;
}

[[gnu::noinline]] bool run_on_spare(const absl::FunctionRef<void()>& work) {
  thread_local IdleStacks idle;
  std::unique_ptr<SpareStack> spare;
  if (keeps_spares && idle.first != nullptr) {
    spare = std::exchange(idle.first, std::move(idle.first->next_idle));
  } else {
    spare = SpareStack::map();
    if (spare == nullptr) return false;
  }
  const Extent outer = std::exchange(current_stack, spare->extent());
  spare->run(work);
  current_stack = outer;
  if (keeps_spares) {
    spare->next_idle = std::move(idle.first);
    idle.first = std::move(spare);
  }
  return true;
}

}  // namespace

bool run_with_stack_room(absl::FunctionRef<void()> work) {
  if (!has_room()) return run_on_spare(work);
  work();
  return true;
}

}  // namespace sconce
