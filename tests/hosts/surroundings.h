// The threads and settings that hosts call from.
#ifndef SCONCE_TESTS_HOSTS_SURROUNDINGS_H_
#define SCONCE_TESTS_HOSTS_SURROUNDINGS_H_

#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <cstdint>
#include <functional>
#include <tuple>

#include "gtest/gtest.h"

namespace sconce::test {

inline void on_small_stack(std::function<void()> work) {
  pthread_attr_t settings;
  pthread_attr_init(&settings);
  pthread_attr_setstacksize(&settings, std::max<size_t>(64 << 10, PTHREAD_STACK_MIN));
  const auto entry = [](void* erased) -> void* {
    (*static_cast<std::function<void()>*>(erased))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &settings, entry, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&settings);
}

// Every trap is on, rounding is upward and subnormal numbers are flushed. `work` must leave all of
// that, and the exception flags, as they are.
inline void with_hostile_arithmetic(const std::function<void()>& work) {
  const auto settings = [] {
    uint32_t sse = 0;
#ifdef __x86_64__
    sse = __builtin_ia32_stmxcsr();
#endif
    return std::tuple(fegetexcept(), std::fegetround(), std::fetestexcept(FE_ALL_EXCEPT), sse);
  };
  std::fesetenv(FE_DFL_ENV);
#ifdef __x86_64__
  constexpr uint32_t kFlushesToZero = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | kFlushesToZero);
#endif
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_ALL_EXCEPT);
  const auto before = settings();
  work();
  const auto after = settings();
  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(after, before);
}

}  // namespace sconce::test

#endif  // SCONCE_TESTS_HOSTS_SURROUNDINGS_H_
