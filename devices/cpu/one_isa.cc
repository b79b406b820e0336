// Linked first, this leaves a program with the kernels of SCONCE_ONLY_ISA alone. The other sets get
// entry points that are never called, so the linker has no reason to fetch their code.
#include "sconce/devices/cpu/dense/gate_kernels.h"
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/cpu/index/row_kernels.h"
#include "sconce/devices/cpu/index/row_sums.h"
#include "sconce/devices/cpu/prepared/kernels.h"
#include "sconce/devices/cpu/quantized/integer_kernels.h"
#include "sconce/devices/cpu/reduce/integer_folds.h"
#include "sconce/devices/cpu/reduce/line_kernels.h"
#include "sconce/devices/cpu/reduce/short_sums.h"
#include "sconce/devices/cpu/spatial/byte_kernels.h"
#include "sconce/devices/cpu/spatial/windows.h"
#include "sconce/devices/cpu/spectral/fft_kernels.h"

#ifndef SCONCE_ONLY_ISA
#define SCONCE_ONLY_ISA kPortable
#define SCONCE_KEEPS_PORTABLE
#endif

#define SCONCE_OMIT(...) \
  [[gnu::weak]] __VA_ARGS__ { __builtin_trap(); }

// clang-format off
#define SCONCE_OMIT_KERNELS_OF(T) \
  template <> SCONCE_OMIT(const GateKernels<T>& gate_kernels<T>()) \
  template <> SCONCE_OMIT(const ProductKernels<T>& product_kernels<T>()) \
  template <> SCONCE_OMIT(SmallProducts<T> small_products<T>()) \
  template <> SCONCE_OMIT(const LineKernels<T>& line_kernels<T>()) \
  template <> SCONCE_OMIT(void add_rows<T>(const Rows&)) \
  template <> SCONCE_OMIT(void sum_rows(const RowSums<T, T>&, int64_t, int64_t))

#define SCONCE_OMIT_KERNELS \
  SCONCE_OMIT_KERNELS_OF(float) \
  SCONCE_OMIT_KERNELS_OF(double) \
  template <> SCONCE_OMIT(void sum_rows(const RowSums<uint8_t, float>&, int64_t, int64_t)) \
  template <> SCONCE_OMIT(void fold_integers(IntegerFold, const Lines&, const int32_t*, int32_t*)) \
  template <> SCONCE_OMIT(void fold_integers(IntegerFold, const Lines&, const int64_t*, int64_t*)) \
  SCONCE_OMIT(ByteLineFilter byte_line_filter()) \
  SCONCE_OMIT(HalfDots half_dots(DType)) \
  SCONCE_OMIT(StepFunction vector_step(DType, prim::Opcode)) \
  SCONCE_OMIT(StepFunction vector_pair(DType, prim::Opcode, prim::Opcode)) \
  SCONCE_OMIT(StepFunction vector_idiom(DType, Idiom)) \
  SCONCE_OMIT(StepFunction vector_power(DType, double)) \
  SCONCE_OMIT(ShortProduct short_product(DType)) \
  SCONCE_OMIT(void add_bytes(const ByteSum&, const uint8_t*, const uint8_t*, uint8_t*, int64_t)) \
  SCONCE_OMIT(ShortSums short_sums(DType)) \
  SCONCE_OMIT(RunCast run_cast(DType, DType)) \
  SCONCE_OMIT(void transpose_tile(size_t, const Tile&, const Tile&, TileSize)) \
  SCONCE_OMIT(const prepared::WinogradKernels& prepared_winograd_kernels(int64_t)) \
  SCONCE_OMIT(const prepared::ProductKernels& prepared_product_kernels()) \
  SCONCE_OMIT(prepared::Multiply prepared_half_product(DType)) \
  SCONCE_OMIT(const prepared::RowKernels& prepared_row_kernels()) \
  SCONCE_OMIT(const prepared::DepthwiseKernels& prepared_depthwise_kernels()) \
  SCONCE_OMIT(const IntegerKernels& integer_kernels(bool)) \
  SCONCE_OMIT(WindowKernel window_kernel())
// clang-format on

// Every set uses the portable FFT for short transforms.
#define SCONCE_OMIT_VECTOR_KERNELS \
  SCONCE_OMIT_KERNELS SCONCE_OMIT(FftKernel<float> float_fft_kernel())

namespace sconce::cpu {

std::optional<Isa> only_linked_isa() { return Isa::SCONCE_ONLY_ISA; }

#ifndef SCONCE_KEEPS_PORTABLE
namespace portable {
SCONCE_OMIT_KERNELS
}  // namespace portable
#endif

#if defined(__x86_64__) && !defined(SCONCE_KEEPS_AVX2)
namespace avx2 {
SCONCE_OMIT_VECTOR_KERNELS
}  // namespace avx2
#endif

#if defined(__x86_64__) && !defined(SCONCE_KEEPS_AVX512)
namespace avx512 {
SCONCE_OMIT_VECTOR_KERNELS
}  // namespace avx512
#endif

#if defined(__aarch64__) && !defined(SCONCE_KEEPS_NEON)
namespace neon {
SCONCE_OMIT_VECTOR_KERNELS
}  // namespace neon
#endif

}  // namespace sconce::cpu
