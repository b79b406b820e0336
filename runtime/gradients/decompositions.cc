#include "sconce/runtime/gradients/decompositions.h"

#include <cmath>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::gradients {
namespace {

using prim::Cell;
using prim::Expr;

absl::StatusOr<Expr> reshaped_or(Context& context, const Tensor& x, Ints sizes, Scalar absent) {
  if (!x.defined()) return Expr(absent);
  SCONCE_ASSIGN_OR_RETURN(const Tensor reshaped, prim::reshape(context, x, sizes));
  return Expr(reshaped);
}

struct State {
  Tensor hidden;
  Tensor cell;
};

absl::Status advance(Context& context, Cell cell, const prim::RecurrentPass& pass, int64_t time,
                     State& state) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor given, prim::select(context, pass.gates, 0, time));
  SCONCE_ASSIGN_OR_RETURN(const Tensor fed_back,
                          prim::linear(context, state.hidden, pass.weight, pass.bias));
  const int64_t units = given.size(1) / gate_count(cell);
  std::vector<Expr> x;
  std::vector<Expr> r;
  for (int64_t gate = 0; gate < gate_count(cell); ++gate) {
    SCONCE_ASSIGN_OR_RETURN(Tensor part, prim::narrow(context, given, 1, gate * units, units));
    x.emplace_back(part);
    SCONCE_ASSIGN_OR_RETURN(part, prim::narrow(context, fed_back, 1, gate * units, units));
    r.emplace_back(part);
  }
  Expr hidden = x[0] + r[0];
  if (cell == Cell::kTanh) hidden = tanh(hidden);
  if (cell == Cell::kRelu) hidden = where(hidden > 0, hidden, 0);
  if (cell == Cell::kGru) {
    const Expr fresh = tanh(x[2] + sigmoid(hidden) * r[2]);
    hidden = fresh + sigmoid(x[1] + r[1]) * (state.hidden - fresh);
  }
  if (cell == Cell::kLstm) {
    SCONCE_ASSIGN_OR_RETURN(state.cell,
                            prim::evaluate(context, sigmoid(x[1] + r[1]) * state.cell +
                                                        sigmoid(hidden) * tanh(x[2] + r[2])));
    hidden = sigmoid(x[3] + r[3]) * prim::tanh(state.cell);
  }
  SCONCE_ASSIGN_OR_RETURN(state.hidden, prim::evaluate(context, hidden));
  if (pass.projection.defined()) {
    SCONCE_ASSIGN_OR_RETURN(state.hidden, prim::linear(context, state.hidden, pass.projection));
  }
  return absl::OkStatus();
}

}  // namespace

Outputs spell_out_normalize(Context& context, const Launch& launch) {
  using prim::Normalize;
  const auto [kind, size, epsilon] = *launch.as<Normalize>();
  const Tensors inputs = launch.inputs;
  const Tensor& whole = inputs[0];
  const bool has_channels = kind == Normalize::kGroups || kind == Normalize::kChannels;
  // As [batch, sets, members, positions].
  const int64_t sets = has_channels ? whole.size(1) / size : 1;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor x,
      prim::reshape(context, whole,
                    has_channels ? Shape{whole.size(0), sets, size, -1} : Shape{-1, 1, size, 1}));
  const Shape each = {sets, size, 1};
  Tensor mean;
  Tensor variance;
  if (kind == Normalize::kChannels) {
    SCONCE_ASSIGN_OR_RETURN(mean, prim::reshape(context, inputs[3], each));
    SCONCE_ASSIGN_OR_RETURN(variance, prim::reshape(context, inputs[4], each));
  } else if (kind == Normalize::kRootMeanSquare) {
    SCONCE_ASSIGN_OR_RETURN(variance, prim::evaluate(context, Expr(x) * x));
    SCONCE_ASSIGN_OR_RETURN(variance,
                            prim::reduce(context, prim::Reduce::kMean, variance, {2, 3}, true));
    SCONCE_ASSIGN_OR_RETURN(mean, prim::full(context, variance.sizes(), 0, x.dtype(), x.device()));
  } else {
    SCONCE_ASSIGN_OR_RETURN(const prim::Moments found, prim::moments(context, x, {2, 3}, 0, true));
    mean = found.mean;
    variance = found.variance;
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor inverse,
                          prim::evaluate(context, rsqrt(Expr(variance) + epsilon)));
  SCONCE_ASSIGN_OR_RETURN(const Expr weight, reshaped_or(context, inputs[1], each, 1));
  SCONCE_ASSIGN_OR_RETURN(const Expr bias, reshaped_or(context, inputs[2], each, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor y,
                          prim::evaluate(context, (Expr(x) - mean) * inverse * weight + bias));
  return std::vector{y, mean, inverse};
}

Outputs spell_out_attention(Context& context, const Launch& launch) {
  const prim::Attention& how = *launch.as<prim::Attention>();
  const Tensors inputs = launch.inputs;
  const int64_t keys = inputs[1].size(2);
  const int64_t queries = inputs[0].size(2);
  // As [batch, key heads, heads of each, positions, features].
  Tensor parts[4];
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& x = inputs[i];
    if (!x.defined()) continue;
    const int64_t groups = inputs[1].size(1);
    SCONCE_ASSIGN_OR_RETURN(
        parts[i],
        prim::reshape(context, x, {x.size(0), groups, x.size(1) / groups, x.size(2), x.size(3)}));
  }
  const auto& [query, key, value, mask] = parts;
  SCONCE_ASSIGN_OR_RETURN(Tensor scores, prim::transpose(context, key, -2, -1));
  SCONCE_ASSIGN_OR_RETURN(scores, prim::matmul(context, query, scores));
  Expr logits = Expr(scores) * how.scale;
  if (mask.defined()) logits = logits + mask;
  if (how.causal) {
    const Device device = query.device();
    SCONCE_ASSIGN_OR_RETURN(Tensor sees,
                            prim::sequence(context, keys, 0, 1, DType::kInt64, device));
    SCONCE_ASSIGN_OR_RETURN(Tensor rows,
                            prim::sequence(context, queries, 0, 1, DType::kInt64, device));
    SCONCE_ASSIGN_OR_RETURN(rows, prim::unsqueeze(context, rows, 1));
    SCONCE_ASSIGN_OR_RETURN(sees, prim::evaluate(context, Expr(sees) <= rows));
    logits = where(sees, logits, -HUGE_VAL);
  }
  SCONCE_ASSIGN_OR_RETURN(scores, prim::evaluate(context, logits));
  SCONCE_ASSIGN_OR_RETURN(scores, prim::softmax(context, scores, -1, prim::Softmax::kSafe));
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, prim::matmul(context, scores, value));
  return std::vector{y};
}

Outputs spell_out_recurrent(Context& context, const Launch& launch) {
  const prim::Recurrent& how = *launch.as<prim::Recurrent>();
  std::vector<Tensor> sequences;
  std::vector<Tensor> last_hidden;
  std::vector<Tensor> last_cells;
  for (size_t at = 0; at < launch.inputs.size(); at += prim::Recurrent::kInputsPerPass) {
    const Tensor* given = &launch.inputs[at];
    const prim::RecurrentPass pass = {
        given[0], given[1], given[2], given[3], given[4], given[5], how.reverse[sequences.size()]};
    State state = {pass.hidden, pass.cell};
    std::vector<Tensor> steps(pass.gates.size(0));
    for (int64_t i = 0; i < std::ssize(steps); ++i) {
      const int64_t time = pass.reverse ? std::ssize(steps) - 1 - i : i;
      SCONCE_RETURN_IF_ERROR(advance(context, how.cell, pass, time, state));
      steps[time] = state.hidden;
    }
    SCONCE_ASSIGN_OR_RETURN(sequences.emplace_back(), prim::stack(context, steps, 0));
    last_hidden.push_back(state.hidden);
    last_cells.push_back(state.cell);
  }
  std::vector<Tensor> outputs(3);
  SCONCE_ASSIGN_OR_RETURN(outputs[0], prim::cat(context, sequences, 2));
  SCONCE_ASSIGN_OR_RETURN(outputs[1], prim::stack(context, last_hidden, 0));
  if (how.cell == Cell::kLstm) {
    SCONCE_ASSIGN_OR_RETURN(outputs[2], prim::stack(context, last_cells, 0));
  }
  return outputs;
}

}  // namespace sconce::gradients
