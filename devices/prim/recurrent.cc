#include "sconce/devices/prim/recurrent.h"

#include <algorithm>
#include <iterator>
#include <string_view>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"

namespace sconce::prim {
namespace {

struct Sizes {
  int64_t steps;
  int64_t batch;
  int64_t units;
  int64_t width;
};

absl::StatusOr<Sizes> measure(Cell cell, const RecurrentPass& pass) {
  SCONCE_REQUIRE(pass.gates.dim() == 3 && is_floating(pass.gates.dtype()) && pass.gates.size(0) > 0,
                 "a recurrent layer needs a floating sequence of at least one step, not ",
                 pass.gates);
  SCONCE_REQUIRE(pass.weight.dim() == 2 && pass.weight.numel() > 0 &&
                     pass.weight.size(0) % gate_count(cell) == 0,
                 "the hidden weight must be a matrix with rows for ", gate_count(cell),
                 " gates, but it is ", pass.weight);
  const int64_t units = pass.weight.size(0) / gate_count(cell);
  return Sizes{pass.gates.size(0), pass.gates.size(1), units,
               pass.projection.defined() ? pass.weight.size(1) : units};
}

absl::Status check_pass(Cell cell, const RecurrentPass& pass, const RecurrentPass& first,
                        const Sizes& sizes) {
  SCONCE_REQUIRE(
      pass.cell.defined() == (cell == Cell::kLstm) &&
          pass.projection.defined() == (pass.cell.defined() && first.projection.defined()),
      "only an LSTM has a cell state and projections, and then in every direction");
  const int64_t gates = gate_count(cell) * sizes.units;
  const struct {
    std::string_view name;
    const Tensor& tensor;
    Shape sizes;
  } operands[] = {
      {"the input through its weight", pass.gates, {sizes.steps, sizes.batch, gates}},
      {"the hidden weight", pass.weight, {gates, sizes.width}},
      {"the hidden bias", pass.bias, {gates}},
      {"the projection", pass.projection, {sizes.width, sizes.units}},
      {"the hidden state", pass.hidden, {sizes.batch, sizes.width}},
      {"the cell state", pass.cell, {sizes.batch, sizes.units}},
  };
  const DType dtype = first.gates.dtype();
  for (const auto& [name, tensor, wanted] : operands) {
    SCONCE_REQUIRE(!tensor.defined() || (tensor.sizes() == wanted && tensor.dtype() == dtype), name,
                   " must be ", dtype, wanted, ", but it is ", tensor);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RecurrentResult> recurrent(Context& context, Cell cell,
                                          absl::Span<const RecurrentPass> passes) {
  const int64_t count = std::ssize(passes);
  SCONCE_REQUIRE(count >= 1 && count <= Recurrent::kMaxPasses,
                 "a recurrent layer has one or two directions, not ", count);
  SCONCE_ASSIGN_OR_RETURN(const Sizes sizes, measure(cell, passes[0]));
  Recurrent parameters{.cell = cell};
  Tensor inputs[Recurrent::kMaxPasses * Recurrent::kInputsPerPass];
  Tensor* end = inputs;
  for (int64_t i = 0; i < count; ++i) {
    const RecurrentPass& pass = passes[i];
    SCONCE_RETURN_IF_ERROR(check_pass(cell, pass, passes[0], sizes));
    parameters.reverse[i] = pass.reverse;
    const Tensor operands[] = {pass.gates,      pass.weight, pass.bias,
                               pass.projection, pass.hidden, pass.cell};
    end = std::copy(std::begin(operands), std::end(operands), end);
  }

  const auto allocate = [&](Ints shape) {
    return empty(context, shape, inputs[0].dtype(), inputs[0].device());
  };
  RecurrentResult result;
  SCONCE_ASSIGN_OR_RETURN(result.output, allocate({sizes.steps, sizes.batch, count * sizes.width}));
  SCONCE_ASSIGN_OR_RETURN(result.hidden, allocate({count, sizes.batch, sizes.width}));
  if (cell == Cell::kLstm) {
    SCONCE_ASSIGN_OR_RETURN(result.cell, allocate({count, sizes.batch, sizes.units}));
  }
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, Tensors(inputs, end - inputs),
                                {result.output, result.hidden, result.cell}));
  return result;
}

}  // namespace sconce::prim
