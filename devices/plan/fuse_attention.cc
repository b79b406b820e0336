// Finds attention where a model spells it out: a product, any factors, a mask that is added or
// filled in, a softmax and another product.
#include <algorithm>
#include <cmath>
#include <optional>

#include "sconce/devices/plan/passes.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/normalize.h"

namespace sconce::plan {
namespace {

using prim::Elementwise;

bool is_contiguous(const View& view) { return has_strides(view, contiguous_strides(view.sizes)); }

// The first of the node's inputs that lies in the buffer of `view`.
int slot_of(const Node& node, const View& view) {
  const auto is_in_it = [&view](const View& input) { return input.buffer == view.buffer; };
  return static_cast<int>(std::ranges::find_if(node.inputs, is_in_it) - node.inputs.begin());
}

// The one reader of a contiguous result, if it is this primitive and reads it once, whole and in
// order.
int next_in_line(const Graph& graph, const Uses& uses, const View& result, Primitive primitive) {
  const int reader = uses.only_reader(result);
  if (reader < 0 || !graph.nodes[reader].is(primitive) || !is_contiguous(result)) return -1;
  const Node& node = graph.nodes[reader];
  if (std::ranges::count(node.inputs, result.buffer, &View::buffer) != 1) return -1;
  const View& read = node.inputs[slot_of(node, result)];
  return graph.fills_buffer(read) && is_contiguous(read) && read.dtype == result.dtype &&
                 !read.sizes.empty() && read.sizes.back() == result.sizes.back()
             ? reader
             : -1;
}

// An elementwise node that reads the scores.
class Change {
 public:
  Change(const Graph& graph, const Node& node, const View& scores)
      : graph_(graph),
        node_(node),
        program_(*node.as<Elementwise>()),
        step_(program_.steps[0]),
        slot_(slot_of(node, scores)) {}

  bool is_simple() const {
    return program_.step_count == 1 && node_.outputs[0].dtype == scores().dtype &&
           node_.outputs[0].sizes == scores().sizes;
  }

  const View& scores() const { return node_.inputs[slot_]; }

  std::optional<double> factor() const {
    if (step_.opcode == prim::Opcode::kMultiply) return number_in(beside(0, 1));
    const std::optional<double> divisor = number_in(step_.operands[1]);
    if (step_.opcode != prim::Opcode::kDivide || !divisor) return std::nullopt;
    return 1 / *divisor;
  }

  View added_mask() const {
    const int slot = beside(0, 1);
    const bool adds_input = step_.opcode == prim::Opcode::kAdd && slot != slot_ &&
                            slot < Elementwise::kFirstConstant &&
                            node_.inputs[slot].dtype == scores().dtype;
    return adds_input ? node_.inputs[slot] : View();
  }

  // Whether it puts one number, which is not NaN, wherever another input says.
  bool fills() const {
    const std::optional<double> filler = number_in(beside(1, 2));
    return step_.opcode == prim::Opcode::kWhere && step_.operands[0] != slot_ &&
           step_.operands[0] < Elementwise::kFirstConstant && filler && !std::isnan(*filler) &&
           program_.dtype == scores().dtype && program_.constant_count < Elementwise::kMaxConstants;
  }

  // A node that gives that number or else NaN, and is no larger than what it is told by.
  Node filler_alone(Graph& graph) const {
    Elementwise program = program_;
    const uint8_t nan = Elementwise::kFirstConstant + program.constant_count;
    program.constants[program.constant_count++] = Scalar(double{NAN});
    Node node = node_;
    for (uint8_t& operand : program.steps[0].operands) {
      const bool moves_up = operand > slot_ && operand < Elementwise::kFirstConstant;
      operand = operand == slot_ ? nan : operand - (moves_up ? 1 : 0);
    }
    node.inputs.erase(node.inputs.begin() + slot_);
    node.set(program);
    Shape sizes(scores().sizes.size(), 1);
    for (View& input : node.inputs) {
      for (size_t d = 0; d < input.sizes.size(); ++d) {
        if (input.strides[d] == 0) input.sizes[d] = 1;
        int64_t& size = sizes[sizes.size() - input.sizes.size() + d];
        size = std::max(size, input.sizes[d]);
      }
    }
    node.outputs = {graph.add_temporary(program.dtype, sizes, contiguous_strides(sizes))};
    return node;
  }

 private:
  // Of two operands, the one that is not the scores.
  int beside(int a, int b) const { return step_.operands[step_.operands[a] == slot_ ? b : a]; }

  std::optional<double> number_in(int slot) const {
    if (slot >= Elementwise::kFirstConstant) {
      return program_.constants[slot - Elementwise::kFirstConstant].to_double();
    }
    const View& input = node_.inputs[slot];
    if (!graph_.is_constant(input) || count_of(input) != 1) return std::nullopt;
    return graph_.element(input, 0);
  }

  const Graph& graph_;
  const Node& node_;
  const Elementwise& program_;
  const Elementwise::Step& step_;
  int slot_;
};

View with_four_dimensions(View view) {
  view.sizes.insert(view.sizes.begin(), 4 - view.sizes.size(), 1);
  view.strides.insert(view.strides.begin(), 4 - view.strides.size(), 0);
  return view;
}

View spread_over(const View& scores, View mask) {
  for (size_t d = 0; d < mask.sizes.size(); ++d) mask.strides[d] *= mask.sizes[d] == 1 ? 0 : 1;
  mask.strides.insert(mask.strides.begin(), scores.sizes.size() - mask.sizes.size(), 0);
  mask.sizes = scores.sizes;
  return with_four_dimensions(mask);
}

void fuse_attention_from(Graph& graph, const Uses& uses, int first) {
  Node& scores = graph.nodes[first];
  const View& raw = scores.outputs[0];
  if (raw.dtype != DType::kFloat32 || raw.sizes.size() > 4) return;
  prim::Attention attention;
  View mask = scores.inputs[2];
  int masking = first;
  const View* logits = &raw;
  std::optional<Change> change;
  while (!mask.defined() && !attention.mask_replaces) {
    masking = next_in_line(graph, uses, *logits, Primitive::kElementwise);
    if (masking < 0) break;
    change.emplace(graph, graph.nodes[masking], *logits);
    if (!change->is_simple()) return;
    if (const std::optional<double> factor = change->factor()) {
      if (!(*factor > 0)) return;
      attention.scale *= *factor;
    } else {
      mask = change->added_mask();
      attention.mask_replaces = change->fills();
      if (change->scores().sizes != raw.sizes || !(mask.defined() || change->fills())) return;
    }
    logits = &graph.nodes[masking].outputs[0];
  }
  const int softmax = next_in_line(graph, uses, *logits, Primitive::kSoftmax);
  if (softmax < 0) return;
  const View& weights = graph.nodes[softmax].outputs[0];
  const prim::Softmax& form = *graph.nodes[softmax].as<prim::Softmax>();
  const int last = next_in_line(graph, uses, weights, Primitive::kMatmul);
  if (last < 0 || form.form == prim::Softmax::kLog || form.dim != std::ssize(weights.sizes) - 1)
    return;
  Node& mix = graph.nodes[last];
  if (mix.inputs[0].buffer != weights.buffer || mix.inputs[0].sizes != raw.sizes ||
      mix.inputs[2].defined() || count_of(scores.inputs[0]) == 0 ||
      !uses.can_move(scores, first, last) ||
      (mask.defined() && !uses.is_unchanged(mask.buffer, masking, last))) {
    return;
  }
  if (attention.mask_replaces) {
    graph.nodes[masking] = change->filler_alone(graph);
    mask = graph.nodes[masking].outputs[0];
  }
  View key = with_four_dimensions(scores.inputs[1]);
  std::swap(key.sizes[2], key.sizes[3]);
  std::swap(key.strides[2], key.strides[3]);
  attention.gives_nan = form.form == prim::Softmax::kPlain;
  mix.set(attention);
  mix.inputs = {with_four_dimensions(scores.inputs[0]), key, with_four_dimensions(mix.inputs[1]),
                mask.defined() ? spread_over(raw, mask) : mask};
  mix.outputs[0] = with_four_dimensions(mix.outputs[0]);
}

}  // namespace

void fuse_attention(Graph& graph) {
  if (!graph.has(Primitive::kSoftmax)) return;
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    if (graph.nodes[i].is(Primitive::kMatmul)) fuse_attention_from(graph, uses, i);
  }
  remove_unread_results(graph);
}

}  // namespace sconce::plan
