// LSTM, GRU and plain recurrent layers, stacked or as single cells.
#include "sconce/devices/prim/recurrent.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/layers/dropout.h"
#include "sconce/runtime/ops/layers/sequences.h"
#include "sconce/runtime/ops/layers/tables.h"

namespace sconce::ops {
namespace {

using prim::Cell;
using prim::RecurrentPass;
using prim::RecurrentResult;

absl::Status check_states(Cell cell, Tensors states, int64_t rank) {
  SCONCE_REQUIRE(states.size() == (cell == Cell::kLstm ? 2 : 1),
                 "an LSTM takes a hidden state and a cell state, not ", states.size(), " tensors");
  for (const Tensor& state : states) {
    SCONCE_REQUIRE(state.dim() == rank, "the state must have ", rank, " dimensions, but it is ",
                   state);
  }
  return absl::OkStatus();
}

// Layers that each feed the next. The states are [layers * directions, batch, features].
struct Stack {
  Cell cell;
  Tensors states;
  Tensors parameters;  // For each pass: input and hidden weights, their biases, a projection.
  bool has_biases;
  int64_t layers;
  int64_t directions;
  double dropout;

  bool projects() const { return states.size() == 2 && states[0].size(2) != states[1].size(2); }
  int64_t parameters_per_pass() const { return (has_biases ? 4 : 2) + (projects() ? 1 : 0); }
};

absl::Status check_stack(const Stack& stack) {
  SCONCE_RETURN_IF_ERROR(check_states(stack.cell, stack.states, 3));
  const int64_t count = std::ssize(stack.parameters);
  SCONCE_REQUIRE(stack.layers > 0 && stack.layers <= count &&
                     count == stack.layers * stack.directions * stack.parameters_per_pass(),
                 count, " parameters do not make ", stack.layers, " layers of ", stack.directions,
                 " direction(s) with ", stack.parameters_per_pass(), " each");
  for (const Tensor& state : stack.states) {
    SCONCE_REQUIRE(state.size(0) == stack.layers * stack.directions, "the state must start with ",
                   stack.layers * stack.directions, " for layers and directions, but it is ",
                   state);
  }
  return absl::OkStatus();
}

// The gates have the leading dimensions of `x`.
absl::StatusOr<RecurrentPass> start_pass(Context& context, const Stack& stack, int64_t index,
                                         const Tensor& x) {
  const int64_t count = stack.parameters_per_pass();
  const Tensors own = stack.parameters.subspan(index * count, count);
  RecurrentPass pass = {.weight = own[1],
                        .bias = stack.has_biases ? own[3] : Tensor(),
                        .projection = stack.projects() ? own.back() : Tensor(),
                        .reverse = index % stack.directions == 1};
  SCONCE_REQUIRE(own[0].dim() == 2, "the input weight must be a matrix, but it is ", own[0]);
  SCONCE_ASSIGN_OR_RETURN(pass.gates,
                          prim::linear(context, x, own[0], stack.has_biases ? own[2] : Tensor()));
  SCONCE_ASSIGN_OR_RETURN(pass.hidden, prim::select(context, stack.states[0], 0, index));
  if (stack.cell == Cell::kLstm) {
    SCONCE_ASSIGN_OR_RETURN(pass.cell, prim::select(context, stack.states[1], 0, index));
  }
  return pass;
}

absl::StatusOr<Tensor> join(Context& context, Tensors parts, int64_t dim) {
  if (parts.size() == 1 || !parts[0].defined()) return parts[0];
  return prim::cat(context, parts, dim);
}

// Joins the states of successive passes, and takes `output` as it is.
absl::StatusOr<RecurrentResult> join_states(Context& context, const Tensor& output,
                                            const std::vector<RecurrentResult>& results) {
  std::vector<Tensor> hiddens;
  std::vector<Tensor> cells;
  for (const RecurrentResult& result : results) {
    hiddens.push_back(result.hidden);
    cells.push_back(result.cell);
  }
  RecurrentResult all = {output};
  SCONCE_ASSIGN_OR_RETURN(all.hidden, join(context, hiddens, 0));
  SCONCE_ASSIGN_OR_RETURN(all.cell, join(context, cells, 0));
  return all;
}

// Replaces the leading rows of `state` with those of `update`, which is [1, batch, features].
absl::Status update_state(Context& context, const Tensor& state, const Tensor& update) {
  if (!update.defined()) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::narrow(context, state, 1, 0, update.size(1)));
  return prim::copy(context, rows, update);
}

// A copy of one pass's state, as [1, batch, features].
absl::StatusOr<Tensor> own_state(Context& context, const Tensor& state, int64_t batch) {
  if (!state.defined()) return state;
  SCONCE_REQUIRE(state.size(0) == batch, "there are ", batch, " sequences, but the state is for ",
                 state.size(0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor copy,
                          prim::clone(context, state, MemoryFormat::kContiguous));
  return prim::unsqueeze(context, copy, 0);
}

absl::StatusOr<Tensor> leading_rows(Context& context, const Tensor& state, int64_t batch) {
  if (!state.defined()) return state;
  SCONCE_ASSIGN_OR_RETURN(const Tensor matrix, prim::select(context, state, 0, 0));
  return prim::narrow(context, matrix, 0, 0, batch);
}

// Each stretch is an ordinary pass over the sequences that reach it. The others' states wait.
absl::StatusOr<RecurrentResult> run_packed_pass(Context& context, Cell cell, RecurrentPass pass,
                                                absl::Span<const Stretch> stretches) {
  const Tensor gates = pass.gates;
  RecurrentResult result;
  SCONCE_ASSIGN_OR_RETURN(result.hidden, own_state(context, pass.hidden, stretches[0].batch));
  SCONCE_ASSIGN_OR_RETURN(result.cell, own_state(context, pass.cell, stretches[0].batch));
  SCONCE_ASSIGN_OR_RETURN(result.output, prim::empty(context, {gates.size(0), pass.hidden.size(1)},
                                                     gates.dtype(), gates.device()));
  for (size_t i = 0; i < stretches.size(); ++i) {
    const Stretch& stretch = stretches[pass.reverse ? stretches.size() - 1 - i : i];
    SCONCE_ASSIGN_OR_RETURN(pass.gates, rows_of(context, gates, stretch));
    SCONCE_ASSIGN_OR_RETURN(pass.hidden, leading_rows(context, result.hidden, stretch.batch));
    SCONCE_ASSIGN_OR_RETURN(pass.cell, leading_rows(context, result.cell, stretch.batch));
    SCONCE_ASSIGN_OR_RETURN(const RecurrentResult part, prim::recurrent(context, cell, {pass}));
    SCONCE_ASSIGN_OR_RETURN(const Tensor rows, rows_of(context, result.output, stretch));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, rows, part.output));
    SCONCE_RETURN_IF_ERROR(update_state(context, result.hidden, part.hidden));
    SCONCE_RETURN_IF_ERROR(update_state(context, result.cell, part.cell));
  }
  return result;
}

absl::StatusOr<RecurrentResult> run_packed_layer(Context& context, Cell cell,
                                                 absl::Span<const RecurrentPass> passes,
                                                 absl::Span<const Stretch> stretches) {
  std::vector<RecurrentResult> results;
  std::vector<Tensor> outputs;
  for (const RecurrentPass& pass : passes) {
    SCONCE_ASSIGN_OR_RETURN(results.emplace_back(),
                            run_packed_pass(context, cell, pass, stretches));
    outputs.push_back(results.back().output);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor output, join(context, outputs, 1));
  return join_states(context, output, results);
}

// `x` is [steps, batch, features], or packed if there are `stretches`.
absl::StatusOr<RecurrentResult> run_stack(Context& context, const Stack& stack, Tensor x,
                                          absl::Span<const Stretch> stretches) {
  SCONCE_RETURN_IF_ERROR(check_stack(stack));
  std::vector<RecurrentResult> results;
  for (int64_t layer = 0; layer < stack.layers; ++layer) {
    if (layer > 0) {
      SCONCE_ASSIGN_OR_RETURN(x, drop_elements(context, x, stack.dropout));
    }
    RecurrentPass both[prim::Recurrent::kMaxPasses];
    for (int64_t d = 0; d < stack.directions; ++d) {
      SCONCE_ASSIGN_OR_RETURN(both[d], start_pass(context, stack, layer * stack.directions + d, x));
    }
    const auto passes = absl::MakeConstSpan(both, stack.directions);
    SCONCE_ASSIGN_OR_RETURN(results.emplace_back(),
                            stretches.empty()
                                ? prim::recurrent(context, stack.cell, passes)
                                : run_packed_layer(context, stack.cell, passes, stretches));
    x = std::move(results.back().output);
  }
  return join_states(context, x, results);
}

absl::StatusOr<RecurrentResult> run_padded(Context& context, const Stack& stack, const Tensor& x,
                                           bool batch_first) {
  SCONCE_REQUIRE(x.dim() == 3, "the input must have three dimensions, but it is ", x);
  if (!batch_first) return run_stack(context, stack, x, {});
  SCONCE_ASSIGN_OR_RETURN(const Tensor steps, prim::transpose(context, x, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(RecurrentResult result, run_stack(context, stack, steps, {}));
  SCONCE_ASSIGN_OR_RETURN(result.output, prim::transpose(context, result.output, 0, 1));
  return result;
}

absl::StatusOr<RecurrentResult> run_packed(Context& context, const Stack& stack, const Tensor& data,
                                           const Tensor& batch_sizes) {
  SCONCE_REQUIRE(data.dim() == 2, "a packed input must be a matrix, but it is ", data);
  SCONCE_ASSIGN_OR_RETURN(const auto stretches, read_stretches(context, data, batch_sizes));
  return run_stack(context, stack, data, stretches);
}

// One step. The result's `output` is its hidden state too.
absl::StatusOr<RecurrentResult> run_cell(Context& context, Cell cell, const Tensor& x,
                                         Tensors states, const Tensor& input_weight,
                                         const Tensor& hidden_weight, OptionalTensor input_bias,
                                         OptionalTensor hidden_bias) {
  SCONCE_RETURN_IF_ERROR(check_states(cell, states, 2));
  SCONCE_REQUIRE(x.dim() == 2, "the input must be [batch, features], but it is ", x);
  RecurrentPass pass = {.weight = hidden_weight,
                        .bias = hidden_bias.value_or(Tensor()),
                        .hidden = states[0],
                        .cell = cell == Cell::kLstm ? states[1] : Tensor()};
  SCONCE_ASSIGN_OR_RETURN(pass.gates,
                          prim::linear(context, x, input_weight, input_bias.value_or(Tensor())));
  SCONCE_ASSIGN_OR_RETURN(pass.gates, prim::unsqueeze(context, pass.gates, 0));
  SCONCE_ASSIGN_OR_RETURN(RecurrentResult result, prim::recurrent(context, cell, {pass}));
  SCONCE_ASSIGN_OR_RETURN(result.output, prim::select(context, result.output, 0, 0));
  if (cell == Cell::kLstm) {
    SCONCE_ASSIGN_OR_RETURN(result.cell, prim::select(context, result.cell, 0, 0));
  }
  return result;
}

// An LSTM takes a list of two states where the others take one, and gives one more result.
template <Cell kCell>
using States = std::conditional_t<kCell == Cell::kLstm, Tensors, const Tensor&>;
template <Cell kCell>
using Results = std::array<Tensor, kCell == Cell::kLstm ? 3 : 2>;

Tensors as_list(Tensors states) { return states; }
Tensors as_list(const Tensor& state) { return {&state, 1}; }

template <Cell kCell>
absl::StatusOr<Results<kCell>> as_results(const absl::StatusOr<RecurrentResult>& result) {
  if (!result.ok()) return result.status();
  Results<kCell> results = {result->output, result->hidden};
  if (kCell == Cell::kLstm) results.back() = result->cell;
  return results;
}

template <Cell kCell>
absl::StatusOr<Results<kCell>> padded_layers(Context& context, const Tensor& x,
                                             States<kCell> states, Tensors parameters,
                                             bool has_biases, int64_t layers, double dropout,
                                             bool train, bool bidirectional, bool batch_first) {
  const Stack stack = {kCell,  as_list(states),       parameters,         has_biases,
                       layers, bidirectional ? 2 : 1, train ? dropout : 0};
  return as_results<kCell>(run_padded(context, stack, x, batch_first));
}

template <Cell kCell>
absl::StatusOr<Results<kCell>> packed_layers(Context& context, const Tensor& data,
                                             const Tensor& batch_sizes, States<kCell> states,
                                             Tensors parameters, bool has_biases, int64_t layers,
                                             double dropout, bool train, bool bidirectional) {
  const Stack stack = {kCell,  as_list(states),       parameters,         has_biases,
                       layers, bidirectional ? 2 : 1, train ? dropout : 0};
  return as_results<kCell>(run_packed(context, stack, data, batch_sizes));
}

template <Cell kCell>
absl::StatusOr<std::array<Tensor, kCell == Cell::kLstm ? 2 : 1>> single_cell(
    Context& context, const Tensor& x, States<kCell> states, const Tensor& input_weight,
    const Tensor& hidden_weight, OptionalTensor input_bias, OptionalTensor hidden_bias) {
  SCONCE_ASSIGN_OR_RETURN(const RecurrentResult result,
                          run_cell(context, kCell, x, as_list(states), input_weight, hidden_weight,
                                   input_bias, hidden_bias));
  if constexpr (kCell == Cell::kLstm) {
    return std::array{result.output, result.cell};
  } else {
    return std::array{result.output};
  }
}

#define SCONCE_STACK                                                                        \
  " hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool " \
  "bidirectional"
#define SCONCE_RECURRENT(cell, name, state, new_state)                                            \
  define_op<padded_layers<cell>>("aten::" name ".input(Tensor input, " state SCONCE_STACK         \
                                 ", bool batch_first) -> (Tensor, " new_state ")"),               \
      define_op<packed_layers<cell>>("aten::" name                                                \
                                     ".data(Tensor data, Tensor batch_sizes, " state SCONCE_STACK \
                                     ") -> (Tensor, " new_state ")"),                             \
      define_op<single_cell<cell>>("aten::" name "_cell(Tensor input, " state                     \
                                   " hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, "           \
                                   "Tensor? b_hh=None) -> (" new_state ")")

constexpr OpDef kOps[] = {
    SCONCE_RECURRENT(Cell::kLstm, "lstm", "Tensor[]", "Tensor, Tensor"),
    SCONCE_RECURRENT(Cell::kGru, "gru", "Tensor", "Tensor"),
    SCONCE_RECURRENT(Cell::kTanh, "rnn_tanh", "Tensor", "Tensor"),
    SCONCE_RECURRENT(Cell::kRelu, "rnn_relu", "Tensor", "Tensor"),
};

}  // namespace

OpDefs recurrent_ops() { return kOps; }

}  // namespace sconce::ops
