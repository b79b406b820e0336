// The vector code that attention and recurrent layers run between their matrix products.
#ifndef SCONCE_DEVICES_CPU_DENSE_GATE_KERNELS_H_
#define SCONCE_DEVICES_CPU_DENSE_GATE_KERNELS_H_

#include <cstdint>

#include "sconce/devices/cpu/dense/matrix.h"
#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// One step of some units of one sequence; see prim::Cell.
template <typename T>
struct CellStep {
  int64_t units;
  const T* input_gates;
  int64_t gate_stride;    // From one of the input's gates to the next.
  const T* hidden_gates;  // For each vector of units, a whole vector of each gate.
  const T* previous;      // The last step's h, which only a GRU reads.
  T* cell;                // Updated in place.
  T* hidden;
};

// A softmax down each column of scores that arrive a block of rows at a time.
template <typename T>
struct RunningSoftmax {
  int64_t columns;  // They fill whole vectors.
  T* peaks;         // The highest score so far, at first minus infinity.
  T* totals;        // The sum of exp(score - peak) so far, at first 0.
  T* corrections;   // What the last block multiplied earlier terms by, in raising the peak.
};

template <typename T>
struct GateKernels {
  void (*step_tanh)(const CellStep<T>& step);
  void (*step_relu)(const CellStep<T>& step);
  void (*step_gru)(const CellStep<T>& step);
  void (*step_lstm)(const CellStep<T>& step);

  // Takes in a row-major block of scores, and replaces each with exp(score - peak).
  void (*add_scores)(const RunningSoftmax<T>& softmax, T* scores, int64_t rows);

  // Overwrites each score whose element of `mask` is not NaN. The columns fill whole vectors, and
  // the mask's are contiguous or repeat.
  void (*replace_scores)(T* scores, int64_t rows, int64_t columns, const Matrix<const T>& mask);

  // Multiplies each column of a row-major matrix by its factor. The columns fill whole vectors.
  void (*scale_columns)(T* matrix, int64_t rows, int64_t columns, const T* factors);
};

// T is float or double.
SCONCE_DECLARE_FOR_EACH_ISA(template <typename T> const GateKernels<T>& gate_kernels())

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_GATE_KERNELS_H_
