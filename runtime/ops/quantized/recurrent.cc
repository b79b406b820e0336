// Recurrent layers with dynamically quantized weights. The inputs of all steps are quantized
// together, and the hidden state anew at each step, so the steps cannot be one primitive.
#include "sconce/devices/prim/recurrent.h"

#include <array>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/layers/dropout.h"
#include "sconce/runtime/ops/layers/sequences.h"
#include "sconce/runtime/ops/quantized/packed_layer.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

using prim::Cell;
using Values = absl::Span<const Value>;

struct CellWeights {
  PackedLayer input;
  PackedLayer hidden;
  bool reduces_range = false;
};

absl::StatusOr<CellWeights> weights_of(Context& context, const Value& input, const Value& hidden,
                                       bool reduces_range) {
  CellWeights weights = {.reduces_range = reduces_range};
  SCONCE_ASSIGN_OR_RETURN(weights.input, layer_of(context, input));
  SCONCE_ASSIGN_OR_RETURN(weights.hidden, layer_of(context, hidden));
  return weights;
}

// Early releases keep int8 weights, biases, scales and zero points apart. Each span is a pair.
absl::StatusOr<CellWeights> plain_weights(Context& context, Values weights, Values biases,
                                          Values scales, Values zero_points) {
  const auto number = [&context](const Value& value) -> absl::StatusOr<Scalar> {
    return value.is_tensor() ? prim::item(context, value.as_tensor()) : value.as_scalar();
  };
  Value layers[2];
  for (int i = 0; i < 2; ++i) {
    SCONCE_ASSIGN_OR_RETURN(const Scalar scale, number(scales[i]));
    SCONCE_ASSIGN_OR_RETURN(const Scalar zero_point, number(zero_points[i]));
    SCONCE_ASSIGN_OR_RETURN(layers[i], pack_plain_weight(context, weights[i].as_tensor(),
                                                         {scale.to_double(), zero_point.to_int()},
                                                         biases[i].as_tensor()));
  }
  return weights_of(context, layers[0], layers[1], false);
}

// From the pairs of weights, biases, packed matrices, column sums, scales and zero points.
constexpr size_t kPlainParameters = 12;
absl::StatusOr<CellWeights> plain_weights(Context& context, Values all) {
  return plain_weights(context, all, all.subspan(2), all.subspan(8), all.subspan(10));
}

// A cell's state is (kind, tensors, floats, ints, linear layers).
absl::StatusOr<CellWeights> weights_of(Context& context, const Value& cell) {
  SCONCE_ASSIGN_OR_RETURN(const Values state, state_of(cell, SCONCE_PACKED_CELL));
  const auto has = [&](size_t part, size_t count) {
    return state.size() == 5 && state[part].items().size() >= count;
  };
  if (has(4, 2)) {
    const Values layers = state[4].items();
    return weights_of(context, layers[0], layers[1],
                      has(3, 1) && state[3].items()[0].as_int() != 0);
  }
  if (!has(1, 4) || !has(2, 2) || !has(3, 2)) {
    return data_loss("the packed parameters of a quantized recurrent layer are damaged");
  }
  return plain_weights(context, state[1].items(), state[1].items().subspan(2), state[2].items(),
                       state[3].items());
}

absl::StatusOr<std::vector<CellWeights>> cells_of(Context& context, Values parameters) {
  const bool are_plain = !parameters.empty() && parameters[0].is_tensor();
  const bool are_cells = !parameters.empty() && state_of(parameters[0], SCONCE_PACKED_CELL).ok();
  const size_t count = are_cells ? 1 : are_plain ? kPlainParameters : 2;
  SCONCE_REQUIRE(parameters.size() % count == 0, "expected ", count, " parameters for each cell");
  std::vector<CellWeights> cells;
  for (; !parameters.empty(); parameters.remove_prefix(count)) {
    SCONCE_ASSIGN_OR_RETURN(cells.emplace_back(),
                            are_cells   ? weights_of(context, parameters[0])
                            : are_plain ? plain_weights(context, parameters)
                                        : weights_of(context, parameters[0], parameters[1], false));
  }
  return cells;
}

Value make_cell(const char* kind, std::vector<Value> biases, std::vector<Value> flags,
                std::vector<Value> layers) {
  return make_builtin_object(
      SCONCE_PACKED_CELL,
      Value::tuple({kind, ir::make_list(ir::TypeKind::kTensor, std::move(biases)),
                    ir::make_list(ir::TypeKind::kFloat, {}),
                    ir::make_list(ir::TypeKind::kInt, std::move(flags)),
                    ir::make_list(ir::builtin_class(SCONCE_PACKED_LINEAR), std::move(layers))}));
}

Value make_dynamic_cell(const Value& input, const Value& hidden, const Value& input_bias,
                        const Value& hidden_bias, bool reduces_range) {
  return make_cell("quantized_dynamic", {input_bias, hidden_bias}, {reduces_range ? 1 : 0},
                   {input, hidden});
}

Value make_float16_cell(const Value& input, const Value& hidden) {
  return make_cell("quantized_fp16", {}, {}, {input, hidden});
}

// Each is [batch, units]. `cell` is for an LSTM only.
struct State {
  Tensor hidden;
  Tensor cell;
};

absl::StatusOr<State> narrow(Context& context, State state, int64_t rows) {
  for (Tensor* part : {&state.hidden, &state.cell}) {
    if (!part->defined() || part->size(0) == rows) continue;
    SCONCE_ASSIGN_OR_RETURN(*part, prim::narrow(context, *part, 0, 0, rows));
  }
  return state;
}

absl::StatusOr<std::array<Tensor, 4>> split_gates(Context& context, const Tensor& gates,
                                                  int64_t units) {
  std::array<Tensor, 4> parts;
  for (int64_t i = 0; i * units < gates.size(1); ++i) {
    SCONCE_ASSIGN_OR_RETURN(parts[i], prim::narrow(context, gates, 1, i * units, units));
  }
  return parts;
}

// Updates the state in place, by the formulas of prim::Cell.
absl::Status step(Context& context, Cell cell, const CellWeights& weights, const Tensor& x,
                  const State& state) {
  const Tensor& h = state.hidden;
  const int64_t units = h.size(1);
  SCONCE_ASSIGN_OR_RETURN(const Tensor r,
                          run_dynamic(context, weights.hidden, h, weights.reduces_range));
  SCONCE_REQUIRE(x.sizes() == r.sizes() && units > 0 && r.size(1) == prim::gate_count(cell) * units,
                 "the weights ", weights.input.weight, " and ", weights.hidden.weight,
                 " do not suit a state of ", h, " and gates of ", x);
  const Expr sum = Expr(x) + r;
  if (cell == Cell::kTanh) return prim::evaluate_into(context, tanh(sum), h);
  if (cell == Cell::kRelu) return prim::evaluate_into(context, maximum(sum, 0), h);
  SCONCE_ASSIGN_OR_RETURN(const auto g, split_gates(context, r, units));
  if (cell == Cell::kLstm) {
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, sum, r));
    const Expr kept = prim::sigmoid(g[1]) * state.cell + prim::sigmoid(g[0]) * prim::tanh(g[2]);
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, kept, state.cell));
    return prim::evaluate_into(context, prim::sigmoid(g[3]) * prim::tanh(state.cell), h);
  }
  SCONCE_ASSIGN_OR_RETURN(const auto inputs, split_gates(context, x, units));
  const Expr candidate = tanh(inputs[2] + sigmoid(Expr(inputs[0]) + g[0]) * g[2]);
  return prim::evaluate_into(context, (h - candidate) * sigmoid(Expr(inputs[1]) + g[1]) + candidate,
                             h);
}

// Copies, which the steps may update.
absl::StatusOr<State> own_state(Context& context, Cell cell, const Value& given, int64_t rank) {
  const Values parts = given.is_tensor() ? Values(&given, 1) : given.items();
  SCONCE_REQUIRE(parts.size() == (cell == Cell::kLstm ? 2 : 1),
                 "an LSTM takes a hidden state and a cell state, not ", parts.size(), " tensors");
  State state;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Tensor& part = parts[i].as_tensor();
    SCONCE_REQUIRE(Unbox<Tensor>::accepts(parts[i]) && part.dim() == rank &&
                       part.sizes() == parts[0].as_tensor().sizes(),
                   "the states must have one shape of ", rank, " dimensions, but one is ",
                   parts[i]);
    SCONCE_ASSIGN_OR_RETURN((i == 0 ? state.hidden : state.cell),
                            prim::clone(context, part, MemoryFormat::kContiguous));
  }
  return state;
}

// Layers that each feed the next.
struct Stack {
  Cell cell;
  const Value& states;
  const Value& parameters;
  int64_t layers;
  double dropout;
  int64_t directions;
};

struct Results {
  Tensor output;
  State state;
};

// `x` and `output` have a row for each step of each sequence.
absl::Status run_pass(Context& context, Cell cell, const CellWeights& weights, const Tensor& x,
                      absl::Span<const Stretch> stretches, bool reverse, const State& state,
                      const Tensor& output) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor gates,
                          run_dynamic(context, weights.input, x, weights.reduces_range));
  for (size_t s = 0; s < stretches.size(); ++s) {
    const Stretch& stretch = stretches[reverse ? stretches.size() - 1 - s : s];
    SCONCE_ASSIGN_OR_RETURN(const State active, narrow(context, state, stretch.batch));
    for (int64_t i = 0; i < stretch.steps && stretch.batch > 0; ++i) {
      const int64_t row = stretch.first_row + (reverse ? stretch.steps - 1 - i : i) * stretch.batch;
      SCONCE_ASSIGN_OR_RETURN(const Tensor inputs,
                              prim::narrow(context, gates, 0, row, stretch.batch));
      SCONCE_ASSIGN_OR_RETURN(const Tensor outputs,
                              prim::narrow(context, output, 0, row, stretch.batch));
      SCONCE_RETURN_IF_ERROR(step(context, cell, weights, inputs, active));
      SCONCE_RETURN_IF_ERROR(prim::copy(context, outputs, active.hidden));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Results> run_stack(Context& context, const Stack& stack, Tensor x,
                                  absl::Span<const Stretch> stretches) {
  SCONCE_ASSIGN_OR_RETURN(const auto cells, cells_of(context, stack.parameters.items()));
  SCONCE_ASSIGN_OR_RETURN(const State all, own_state(context, stack.cell, stack.states, 3));
  const int64_t passes = std::ssize(cells);
  SCONCE_REQUIRE(
      stack.layers > 0 && stack.layers <= passes && passes == stack.layers * stack.directions,
      passes, " cells do not make ", stack.layers, " layers of ", stack.directions,
      " direction(s)");
  SCONCE_REQUIRE(all.hidden.size(0) == passes && all.hidden.size(1) == stretches[0].batch,
                 "the state must start with the sizes ", passes, " and ", stretches[0].batch,
                 ", but it is ", all.hidden);
  const int64_t units = all.hidden.size(2);
  for (int64_t pass = 0; pass < passes;) {
    if (pass > 0) {
      SCONCE_ASSIGN_OR_RETURN(x, drop_elements(context, x, stack.dropout));
    }
    SCONCE_ASSIGN_OR_RETURN(
        Tensor output,
        prim::empty(context, {x.size(0), stack.directions * units}, x.dtype(), x.device()));
    for (int64_t d = 0; d < stack.directions; ++d, ++pass) {
      State state = all;
      for (Tensor* part : {&state.hidden, &state.cell}) {
        if (!part->defined()) continue;
        SCONCE_ASSIGN_OR_RETURN(*part, prim::select(context, *part, 0, pass));
      }
      SCONCE_ASSIGN_OR_RETURN(const Tensor half,
                              prim::narrow(context, output, 1, d * units, units));
      SCONCE_RETURN_IF_ERROR(
          run_pass(context, stack.cell, cells[pass], x, stretches, d == 1, state, half));
    }
    x = std::move(output);
  }
  return Results{x, all};
}

absl::StatusOr<Results> run_padded(Context& context, const Stack& stack, Tensor x,
                                   bool batch_first) {
  SCONCE_REQUIRE(x.dim() == 3, "the input must have three dimensions, but it is ", x);
  const int64_t time = batch_first ? 1 : 0;
  SCONCE_ASSIGN_OR_RETURN(x, prim::transpose(context, x, 0, time));
  const Stretch all = {0, x.size(0), x.size(1), 0};
  SCONCE_ASSIGN_OR_RETURN(x, prim::reshape(context, x, {all.steps * all.batch, x.size(2)}));
  SCONCE_ASSIGN_OR_RETURN(Results results, run_stack(context, stack, x, {all}));
  SCONCE_ASSIGN_OR_RETURN(
      x, prim::view(context, results.output, {all.steps, all.batch, results.output.size(1)}));
  SCONCE_ASSIGN_OR_RETURN(results.output, prim::transpose(context, x, 0, time));
  return results;
}

absl::StatusOr<Results> run_packed(Context& context, const Stack& stack, const Tensor& data,
                                   const Tensor& batch_sizes) {
  SCONCE_REQUIRE(data.dim() == 2, "a packed input must be a matrix, but it is ", data);
  SCONCE_ASSIGN_OR_RETURN(const auto stretches, read_stretches(context, data, batch_sizes));
  return run_stack(context, stack, data, stretches);
}

template <Cell kCell>
using StackResults = absl::StatusOr<std::array<Tensor, kCell == Cell::kLstm ? 3 : 2>>;

template <Cell kCell>
StackResults<kCell> listed(const absl::StatusOr<Results>& results) {
  SCONCE_RETURN_IF_ERROR(results.status());
  if constexpr (kCell == Cell::kLstm) {
    return std::array{results->output, results->state.hidden, results->state.cell};
  } else {
    return std::array{results->output, results->state.hidden};
  }
}

template <Cell kCell>
StackResults<kCell> padded(Context& context, const Tensor& x, const Value& states,
                           const Value& parameters, bool has_biases, int64_t layers, double dropout,
                           bool is_training, bool is_bidirectional, bool batch_first) {
  const Stack stack = {
      kCell, states, parameters, layers, is_training ? dropout : 0, is_bidirectional ? 2 : 1};
  return listed<kCell>(run_padded(context, stack, x, batch_first));
}

template <Cell kCell>
StackResults<kCell> packed(Context& context, const Tensor& data, const Tensor& batch_sizes,
                           const Value& states, const Value& parameters, bool has_biases,
                           int64_t layers, double dropout, bool is_training,
                           bool is_bidirectional) {
  const Stack stack = {
      kCell, states, parameters, layers, is_training ? dropout : 0, is_bidirectional ? 2 : 1};
  return listed<kCell>(run_packed(context, stack, data, batch_sizes));
}

// The arguments are the input and the state, then two packed layers, which PyTorch always runs with
// a reduced range, or the plain parameters.
absl::Status run_cell(const Call& call, Cell cell) {
  Context& context = call.context;
  if (!Unbox<Tensor>::accepts(*call.arguments[0])) return wrong_arguments();
  const Tensor& x = call.arguments[0]->as_tensor();
  SCONCE_REQUIRE(x.dim() == 2, "the input must be [batch, features], but it is ", x);
  std::vector<Value> parameters;
  for (const Value* argument : call.arguments.subspan(2)) parameters.push_back(*argument);
  SCONCE_ASSIGN_OR_RETURN(const CellWeights weights,
                          parameters.size() == kPlainParameters
                              ? plain_weights(context, parameters)
                              : weights_of(context, parameters[0], parameters[1], true));
  SCONCE_ASSIGN_OR_RETURN(const State state, own_state(context, cell, *call.arguments[1], 2));
  SCONCE_ASSIGN_OR_RETURN(const Tensor gates,
                          run_dynamic(context, weights.input, x, weights.reduces_range));
  SCONCE_RETURN_IF_ERROR(step(context, cell, weights, gates, state));
  call.results[0] = state.hidden;
  if (cell == Cell::kLstm) call.results[1] = state.cell;
  return absl::OkStatus();
}

template <Cell kCell>
absl::Status single_step(const Call& call) {
  return run_cell(call, kCell);
}

#define SCONCE_STACK \
  "[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional"
#define SCONCE_LSTM_END \
  ", *, ScalarType? dtype=None, bool use_dynamic=False) -> (Tensor, Tensor, Tensor)"
#define SCONCE_TWO_LAYERS SCONCE_PACKED_LINEAR " w_ih, " SCONCE_PACKED_LINEAR " w_hh"

// clang-format off
#define SCONCE_DEFINE_STACKS(overload, Parameter)                                                 \
  define_op<padded<Cell::kLstm>>("aten::quantized_lstm.input" overload "(Tensor input, "          \
      "Tensor[] hx, " Parameter SCONCE_STACK ", bool batch_first" SCONCE_LSTM_END),               \
  define_op<packed<Cell::kLstm>>("aten::quantized_lstm.data" overload "(Tensor data, "            \
      "Tensor batch_sizes, Tensor[] hx, " Parameter SCONCE_STACK SCONCE_LSTM_END),                \
  define_op<padded<Cell::kGru>>("aten::quantized_gru.input" overload "(Tensor input, "            \
      "Tensor hx, " Parameter SCONCE_STACK ", bool batch_first) -> (Tensor, Tensor)"),            \
  define_op<packed<Cell::kGru>>("aten::quantized_gru.data" overload "(Tensor data, "              \
      "Tensor batch_sizes, Tensor hx, " Parameter SCONCE_STACK ") -> (Tensor, Tensor)")

#define SCONCE_DEFINE_CELL(cell, name, Hidden, Result)                                            \
  define_op<single_step<cell>>("quantized::quantized_" name "_cell_dynamic(Tensor input, " Hidden \
      " hx, " SCONCE_TWO_LAYERS ", Tensor? b_ih, Tensor? b_hh) -> " Result),                      \
  define_op<single_step<cell>>("aten::quantized_" name "_cell(Tensor input, " Hidden " hx, "      \
      "Tensor w_ih, Tensor w_hh, Tensor b_ih, Tensor b_hh, Tensor packed_ih, Tensor packed_hh, "  \
      "Tensor col_offsets_ih, Tensor col_offsets_hh, Scalar scale_ih, Scalar scale_hh, "          \
      "Scalar zero_point_ih, Scalar zero_point_hh) -> " Result)
// clang-format on

constexpr OpDef kOps[] = {
    define_op<make_dynamic_cell>(
        "quantized::make_quantized_cell_params_dynamic(" SCONCE_TWO_LAYERS
        ", Tensor bias_ih, Tensor bias_hh, bool reduce_range=False) -> " SCONCE_PACKED_CELL),
    define_op<make_float16_cell>("quantized::make_quantized_cell_params_fp16(" SCONCE_TWO_LAYERS
                                 ") -> " SCONCE_PACKED_CELL),
    SCONCE_DEFINE_STACKS("", SCONCE_PACKED_CELL),
    SCONCE_DEFINE_STACKS("_legacy", "Tensor"),
    SCONCE_DEFINE_CELL(Cell::kLstm, "lstm", "Tensor[]", "(Tensor, Tensor)"),
    SCONCE_DEFINE_CELL(Cell::kGru, "gru", "Tensor", "Tensor"),
    SCONCE_DEFINE_CELL(Cell::kTanh, "rnn_tanh", "Tensor", "Tensor"),
    SCONCE_DEFINE_CELL(Cell::kRelu, "rnn_relu", "Tensor", "Tensor"),
};

}  // namespace

OpDefs quantized_recurrent_ops() { return kOps; }

}  // namespace sconce::ops
