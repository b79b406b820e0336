// The part of a recurrent layer that must go step by step.
#ifndef SCONCE_DEVICES_PRIM_RECURRENT_H_
#define SCONCE_DEVICES_PRIM_RECURRENT_H_

#include <cstdint>

#include "absl/types/span.h"
#include "sconce/devices/context.h"

namespace sconce::prim {

// With x a step's input gates and r = h @ transpose(weight) + bias, each cut into equal parts:
enum class Cell : uint8_t {
  kTanh,  // h = tanh(x + r)
  kRelu,  // h = max(x + r, 0)
  // reset = sigmoid(x0 + r0), keep = sigmoid(x1 + r1), h = lerp(tanh(x2 + reset * r2), h, keep)
  kGru,
  // With g = x + r: c = sigmoid(g1) * c + sigmoid(g0) * tanh(g2), h = sigmoid(g3) * tanh(c), and
  // then h = h @ transpose(projection) if there is one.
  kLstm,
};

constexpr int64_t gate_count(Cell cell) {
  return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1;
}

// One pass over a sequence. `width` is `units` unless there is a projection.
struct RecurrentPass {
  Tensor gates;       // [steps, batch, gate_count * units]: the inputs, through their own weights.
  Tensor weight;      // [gate_count * units, width]
  Tensor bias;        // [gate_count * units], optional.
  Tensor projection;  // [width, units], optional and for kLstm only.
  Tensor hidden;      // [batch, width]: h before the first step.
  Tensor cell;        // [batch, units]: c before the first step, for kLstm only.
  bool reverse = false;  // Goes from the last step to the first.
};

// Runs one or two independent passes of one shape. The inputs are the six tensors of each
// RecurrentPass in turn, with any strides. The outputs are contiguous: {
//   every step's h [steps, batch, passes * width],
//   the last h [passes, batch, width],
//   the last c [passes, batch, units], for kLstm only}.
// All have one floating dtype.
struct Recurrent {
  static constexpr Primitive kPrimitive = Primitive::kRecurrent;
  static constexpr int kInputsPerPass = 6;
  static constexpr int kMaxPasses = 2;
  Cell cell = Cell::kTanh;
  bool reverse[kMaxPasses] = {false, false};
};

struct RecurrentResult {
  Tensor output;
  Tensor hidden;
  Tensor cell;  // Undefined except for kLstm.
};

absl::StatusOr<RecurrentResult> recurrent(Context& context, Cell cell,
                                          absl::Span<const RecurrentPass> passes);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_RECURRENT_H_
