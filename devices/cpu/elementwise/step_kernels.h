#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_STEP_KERNELS_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_STEP_KERNELS_H_

#include <algorithm>

#include "absl/types/span.h"
#include "sconce/devices/cpu/elementwise/idioms.h"
#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/prim/elementwise.h"

namespace sconce::cpu {

// The kernels that run an elementwise program, in the narrowest lanes that have every step.
class StepKernels {
 public:
  StepKernels(const prim::Elementwise& program, DType result);

  // Where one kernel does several steps, all but the last are left out. It must be
  // called once, before the steps are asked for.
  void join_steps(absl::Span<const bool> stays_apart);

  DType lanes() const { return lanes_; }
  int count() const {
    return program_.step_count -
           static_cast<int>(std::count(functions_, functions_ + program_.step_count, nullptr));
  }

  StepFunction function(int step) const { return functions_[step]; }  // Null if it is left out.
  const uint8_t* operands(int step) const { return steps_[step].operands; }

 private:
  bool try_functions(DType lanes);
  StepSet join_idioms(StepSet available);  // Returns all of their steps.

  const prim::Elementwise& program_;
  DType lanes_;
  prim::Elementwise::Step steps_[prim::Elementwise::kMaxSteps];
  StepFunction functions_[prim::Elementwise::kMaxSteps];
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_STEP_KERNELS_H_
