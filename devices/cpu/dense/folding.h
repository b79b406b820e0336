// A transposed convolution as a plain product, which gives what each tap makes of each input
// position, and a fold, which adds those terms to the outputs. The weight is read where it lies.
#ifndef SCONCE_DEVICES_CPU_DENSE_FOLDING_H_
#define SCONCE_DEVICES_CPU_DENSE_FOLDING_H_

#include "sconce/devices/cpu/dense/windows.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {

// Whether this beats an ordinary convolution for each phase of the stride.
bool suits_folding(const Windows& windows);

// Adds the convolution, without its bias, to y. Both x and y are contiguous.
template <typename T>
absl::Status add_by_folding(ThreadPool* pool, const Windows& windows);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_FOLDING_H_
