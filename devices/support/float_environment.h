// Keeps the caller's floating-point settings and Sconce's arithmetic apart. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_FLOAT_ENVIRONMENT_H_
#define SCONCE_DEVICES_SUPPORT_FLOAT_ENVIRONMENT_H_

#include <cfenv>
#include <cstdint>

namespace sconce {

// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps nothing. Then it
// gets back its settings and its exception flags.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment();
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment();

 private:
#ifdef __x86_64__
  uint32_t sse_;
  uint16_t x87_control_;
  uint16_t x87_status_;
#else
  std::fenv_t outer_;
#endif
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_FLOAT_ENVIRONMENT_H_
