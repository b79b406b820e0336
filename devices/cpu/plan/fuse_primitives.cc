// Passes that make one primitive of several.
#include <algorithm>
#include <optional>

#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/normalize.h"

namespace sconce::cpu::plan {
namespace {

using prim::Elementwise;

// Appends elementwise programs to one, for as long as they fit.
class ProgramJoiner {
 public:
  explicit ProgramJoiner(DType dtype) { program.dtype = dtype; }

  // Whatever `node` reads of the buffer `replaced` is the value of the last step so far.
  bool append(const Node& node, int replaced) {
    const Elementwise& part = *node.as<Elementwise>();
    if (program.constant_count + part.constant_count > Elementwise::kMaxConstants ||
        program.step_count + part.step_count > Elementwise::kMaxSteps) {
      return false;
    }
    uint8_t slots[Elementwise::kSlots] = {};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const View& input = node.inputs[i];
      slots[i] = input.buffer == replaced ? Elementwise::kFirstStep + program.step_count - 1
                                          : slot_of(input);
    }
    for (int i = 0; i < part.constant_count; ++i) {
      slots[Elementwise::kFirstConstant + i] = Elementwise::kFirstConstant + program.constant_count;
      program.constants[program.constant_count++] = part.constants[i];
    }
    for (int i = 0; i < part.step_count; ++i) {
      Elementwise::Step step = part.steps[i];
      for (uint8_t& operand : step.operands) operand = slots[operand];
      slots[Elementwise::kFirstStep + i] = Elementwise::kFirstStep + program.step_count;
      program.steps[program.step_count++] = step;
    }
    return inputs.size() <= Elementwise::kMaxInputs;
  }

  Elementwise program;
  std::vector<View> inputs;

 private:
  uint8_t slot_of(const View& input) {
    const size_t at = std::find(inputs.begin(), inputs.end(), input) - inputs.begin();
    if (at == inputs.size()) inputs.push_back(input);
    return at;
  }
};

bool is_contiguous(const View& view) { return has_strides(view, contiguous_strides(view.sizes)); }

// The one reader of a contiguous result, if it is this primitive and reads it first, whole and in
// order.
int next_in_line(const Graph& graph, const Uses& uses, const View& result, Primitive primitive) {
  const int reader = uses.only_reader(result);
  if (reader < 0 || !graph.nodes[reader].is(primitive) || !is_contiguous(result)) return -1;
  const View& read = graph.nodes[reader].inputs[0];
  return graph.fills_buffer(read) && is_contiguous(read) && read.dtype == result.dtype &&
                 !read.sizes.empty() && read.sizes.back() == result.sizes.back()
             ? reader
             : -1;
}

// What the node multiplies its first input by, if that is all that it does.
std::optional<double> factor_of(const Graph& graph, const Node& node) {
  const Elementwise& program = *node.as<Elementwise>();
  const auto [opcode, operands] = program.steps[0];
  const bool is_constant = operands[1] >= Elementwise::kFirstConstant;
  if (program.step_count != 1 || operands[0] != 0 ||
      node.outputs[0].dtype != node.inputs[0].dtype ||
      node.outputs[0].sizes != node.inputs[0].sizes ||
      !(is_constant ||
        (graph.is_constant(node.inputs[operands[1]]) && count_of(node.inputs[operands[1]]) == 1))) {
    return std::nullopt;
  }
  const double number =
      is_constant ? program.constants[operands[1] - Elementwise::kFirstConstant].to_double()
                  : graph.element(node.inputs[operands[1]], 0);
  if (opcode == prim::Opcode::kMultiply) return number;
  return opcode == prim::Opcode::kDivide ? std::optional(1 / number) : std::nullopt;
}

View with_four_dimensions(View view) {
  view.sizes.insert(view.sizes.begin(), 4 - view.sizes.size(), 1);
  view.strides.insert(view.strides.begin(), 4 - view.strides.size(), 0);
  return view;
}

// The node's second input, spread over its first, if all that it does is add the two.
View mask_of(const Node& node) {
  const Elementwise& program = *node.as<Elementwise>();
  const auto [opcode, operands] = program.steps[0];
  if (program.step_count != 1 || opcode != prim::Opcode::kAdd || node.inputs.size() != 2 ||
      operands[0] + operands[1] != 1) {
    return {};
  }
  const View& scores = node.inputs[0];
  View mask = node.inputs[1];
  if (mask.dtype != scores.dtype || node.outputs[0].dtype != scores.dtype ||
      node.outputs[0].sizes != scores.sizes || mask.buffer == scores.buffer) {
    return {};
  }
  for (size_t d = 0; d < mask.sizes.size(); ++d) mask.strides[d] *= mask.sizes[d] == 1 ? 0 : 1;
  mask.strides.insert(mask.strides.begin(), scores.sizes.size() - mask.sizes.size(), 0);
  mask.sizes = scores.sizes;
  return mask;
}

void fuse_attention_from(Graph& graph, const Uses& uses, int first) {
  Node& scores = graph.nodes[first];
  const View& raw = scores.outputs[0];
  if (raw.dtype != DType::kFloat32 || raw.sizes.size() > 4) return;
  double scale = 1;
  View mask = scores.inputs[2];
  int masking = first;
  const View* logits = &raw;
  while (!mask.defined()) {
    masking = next_in_line(graph, uses, *logits, Primitive::kElementwise);
    if (masking < 0) break;
    const Node& node = graph.nodes[masking];
    const std::optional<double> factor = factor_of(graph, node);
    if (!factor) mask = mask_of(node);
    if (factor ? !(*factor > 0) : mask.sizes != raw.sizes) return;
    scale *= factor.value_or(1);
    logits = &node.outputs[0];
  }
  const int softmax = next_in_line(graph, uses, *logits, Primitive::kSoftmax);
  if (softmax < 0) return;
  const View& weights = graph.nodes[softmax].outputs[0];
  const prim::Softmax& form = *graph.nodes[softmax].as<prim::Softmax>();
  const int last = next_in_line(graph, uses, weights, Primitive::kMatmul);
  if (last < 0 || form.form == prim::Softmax::kLog || form.dim != std::ssize(weights.sizes) - 1)
    return;
  Node& mix = graph.nodes[last];
  if (mix.inputs[0].sizes != raw.sizes || mix.inputs[1].buffer == weights.buffer ||
      mix.inputs[2].defined() || count_of(scores.inputs[0]) == 0 ||
      !uses.can_move(scores, first, last) ||
      (mask.defined() && !uses.is_unchanged(mask.buffer, masking, last))) {
    return;
  }
  View key = with_four_dimensions(scores.inputs[1]);
  std::swap(key.sizes[2], key.sizes[3]);
  std::swap(key.strides[2], key.strides[3]);
  mix.set(prim::Attention{.scale = scale, .gives_nan = form.form == prim::Softmax::kPlain});
  mix.inputs = {with_four_dimensions(scores.inputs[0]), key, with_four_dimensions(mix.inputs[1]),
                mask.defined() ? with_four_dimensions(mask) : mask};
  mix.outputs[0] = with_four_dimensions(mix.outputs[0]);
}

}  // namespace

void fuse_attention(Graph& graph) {
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    if (graph.nodes[i].is(Primitive::kMatmul)) fuse_attention_from(graph, uses, i);
  }
  remove_unread_results(graph);
}

void fuse_elementwise(Graph& graph) {
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& first = graph.nodes[i];
    const int reader = first.is(Primitive::kElementwise) ? uses.only_reader(first.outputs[0]) : -1;
    if (reader < 0 || !graph.nodes[reader].is(Primitive::kElementwise) ||
        !uses.can_move(first, i, reader))
      continue;
    Node& second = graph.nodes[reader];
    const View& between = first.outputs[0];
    // Narrower dtypes are rounded on the way through memory.
    const DType dtype = between.dtype;
    const auto reads_it_as_is = [&between](const View& input) {
      return input.buffer != between.buffer || is_same_view(input, between);
    };
    if ((dtype != DType::kFloat32 && dtype != DType::kFloat64) ||
        first.as<Elementwise>()->dtype != dtype || second.as<Elementwise>()->dtype != dtype ||
        count_of(second.outputs[0]) != count_of(between) ||
        !std::all_of(second.inputs.begin(), second.inputs.end(), reads_it_as_is)) {
      continue;
    }
    ProgramJoiner joined(dtype);
    if (!joined.append(first, -1) || !joined.append(second, between.buffer)) continue;
    second.set(joined.program);
    second.inputs = std::move(joined.inputs);
    first.is_removed = true;
  }
  graph.erase_removed_nodes();
}

}  // namespace sconce::cpu::plan
