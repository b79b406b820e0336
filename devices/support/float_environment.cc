#include "sconce/devices/support/float_environment.h"

namespace sconce {

#ifdef __x86_64__

// fesetenv would move the whole x87 state, which takes longer than a small model's call. The C
// library reads the rounding mode there and raises some flags there, so it cannot be ignored.
namespace {

constexpr uint32_t kDefaultSse = 0x1f80;
constexpr uint16_t kDefaultX87 = 0x037f;
constexpr uint32_t kFlags = 0x3f;

uint16_t x87_status() {
  uint16_t status = 0;
  asm volatile("fnstsw %0" : "=am"(status));
  return status;
}

void set_x87(uint16_t control, uint16_t status) {
  constexpr int kWordsOfState = 14;
  uint16_t state[kWordsOfState];
  asm volatile("fnstenv %0" : "=m"(state));
  state[0] = control;
  state[2] = status;
  asm volatile("fldenv %0" : : "m"(state));
}

}  // namespace

DefaultFloatEnvironment::DefaultFloatEnvironment()
    : sse_(__builtin_ia32_stmxcsr()), x87_control_(0), x87_status_(x87_status()) {
  asm volatile("fnstcw %0" : "=m"(x87_control_));
  if ((sse_ & ~kFlags) != kDefaultSse) __builtin_ia32_ldmxcsr(kDefaultSse);
  if (x87_control_ != kDefaultX87) set_x87(kDefaultX87, 0);
}

DefaultFloatEnvironment::~DefaultFloatEnvironment() {
  if (__builtin_ia32_stmxcsr() != sse_) __builtin_ia32_ldmxcsr(sse_);
  if (x87_control_ != kDefaultX87 || ((x87_status() ^ x87_status_) & kFlags) != 0) {
    set_x87(x87_control_, x87_status_);
  }
}

#else

DefaultFloatEnvironment::DefaultFloatEnvironment() {
  std::fegetenv(&outer_);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloatEnvironment::~DefaultFloatEnvironment() { std::fesetenv(&outer_); }

#endif

}  // namespace sconce
