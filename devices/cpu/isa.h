// Chooses an instruction set at run time.
//
// A sconce_simd_library source is compiled once for each set. It puts its code in namespace
// sconce::cpu::SCONCE_ISA, between HWY_BEFORE_NAMESPACE() and HWY_AFTER_NAMESPACE(), marks its
// lambdas HWY_ATTR, and offers a table of plain functions:
//
//   SCONCE_DECLARE_FOR_EACH_ISA(const RowKernels& row_kernels())    // in a header
//   SCONCE_FOR_ACTIVE_ISA(row_kernels()).sum(data, count)           // in a caller
#ifndef SCONCE_DEVICES_CPU_ISA_H_
#define SCONCE_DEVICES_CPU_ISA_H_

#include <cstdint>
#include <optional>

namespace sconce::cpu {

// What kernels assume of every CPU, in choosing blocks and fetching ahead.
inline constexpr int64_t kLineBytes = 64;
inline constexpr int64_t kPageBytes = 4096;

// Each one includes those before it on its architecture.
enum class Isa : uint8_t { kPortable, kNeon, kAvx2, kAvx512 };
inline constexpr Isa kAllIsas[] = {Isa::kPortable, Isa::kNeon, Isa::kAvx2, Isa::kAvx512};

const char* to_string(Isa isa);
bool is_available(Isa isa);

// The best available, or the one that the environment variable SCONCE_ISA names if it is available.
Isa active_isa();

// Nothing, unless the program is linked with one_isa.cc.
std::optional<Isa> only_linked_isa();

// For tests, while no kernel runs. `isa` must be available.
void set_active_isa(Isa isa);

}  // namespace sconce::cpu

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations and calls.
#define SCONCE_DECLARE_IN(isa, ...) \
  namespace isa {                   \
  __VA_ARGS__;                      \
  }
#define SCONCE_ISA_IS(isa) (::sconce::cpu::active_isa() == ::sconce::cpu::Isa::isa)

#if defined(__x86_64__)
#define SCONCE_DECLARE_FOR_EACH_ISA(...)   \
  SCONCE_DECLARE_IN(portable, __VA_ARGS__) \
  SCONCE_DECLARE_IN(avx2, __VA_ARGS__) SCONCE_DECLARE_IN(avx512, __VA_ARGS__)
#define SCONCE_FOR_ACTIVE_ISA(call) \
  (SCONCE_ISA_IS(kAvx512) ? avx512::call : SCONCE_ISA_IS(kAvx2) ? avx2::call : portable::call)
#elif defined(__aarch64__)
#define SCONCE_DECLARE_FOR_EACH_ISA(...) \
  SCONCE_DECLARE_IN(portable, __VA_ARGS__) SCONCE_DECLARE_IN(neon, __VA_ARGS__)
#define SCONCE_FOR_ACTIVE_ISA(call) (SCONCE_ISA_IS(kNeon) ? neon::call : portable::call)
#else
#define SCONCE_DECLARE_FOR_EACH_ISA(...) SCONCE_DECLARE_IN(portable, __VA_ARGS__)
#define SCONCE_FOR_ACTIVE_ISA(call) (portable::call)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif  // SCONCE_DEVICES_CPU_ISA_H_
