// The CPU kernels that a program has, which in a selective build are not all. Internal.
#ifndef SCONCE_DEVICES_CPU_KERNEL_SET_H_
#define SCONCE_DEVICES_CPU_KERNEL_SET_H_

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/plan/compile.h"

namespace sconce::cpu {

using Kernel = absl::Status (*)(Context& context, const Launch& launch);

struct KernelSet {
  Kernel (*for_primitive)(Primitive primitive);  // It gives null for one that is left out.
  decltype(&plan::compile) compile = nullptr;
  decltype(&plan::run_packed) run_packed = nullptr;
};

// The source that sconce_embedded_binary generates defines this, so that the linker never takes
// all_kernels.cc, which must therefore define nothing else.
KernelSet linked_kernels();

}  // namespace sconce::cpu

#define SCONCE_CPU_KERNELS(KERNEL)                         \
  KERNEL(kCopy, run_copy)                                  \
  KERNEL(kFill, run_fill)                                  \
  KERNEL(kSequence, run_sequence)                          \
  KERNEL(kRandom, run_random)                              \
  KERNEL(kElementwise, run_elementwise)                    \
  KERNEL(kReduce, run_reduce)                              \
  KERNEL(kScan, run_scan)                                  \
  KERNEL(kSort, run_sort)                                  \
  KERNEL(kSearch, run_search)                              \
  KERNEL(kGather, run_gather)                              \
  KERNEL(kScatter, run_scatter)                            \
  KERNEL(kCompact, run_compact)                            \
  KERNEL(kMatmul, run_matmul)                              \
  KERNEL(kConvolution, run_convolution)                    \
  KERNEL(kQuantizedMatmul, run_quantized_matmul)           \
  KERNEL(kQuantizedConvolution, run_quantized_convolution) \
  KERNEL(kAttention, run_attention)                        \
  KERNEL(kRecurrent, run_recurrent)                        \
  KERNEL(kPool, run_pool)                                  \
  KERNEL(kResample, run_resample)                          \
  KERNEL(kGridSample, run_grid_sample)                     \
  KERNEL(kNormalize, run_normalize)                        \
  KERNEL(kSoftmax, run_softmax)                            \
  KERNEL(kFft, run_fft)

#endif  // SCONCE_DEVICES_CPU_KERNEL_SET_H_
