#include <algorithm>
#include <cmath>
#include <optional>

#include "sconce/devices/cpu/plan/folded_norm.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/normalize.h"

namespace sconce::cpu::plan {
namespace {

using Kind = Activation::Kind;
using Residual = Epilogue::Residual;
using prim::Elementwise;
using prim::Opcode;
using PerChannel = std::vector<double>;

// A layer's epilogue, extended by what one reader of its result does.
class Extension {
 public:
  Extension(const Graph& graph, const Node& layer, const Node& reader)
      : residual(layer.inputs[LayerChain::kResidual]),
        epilogue_(layers_of(layer)[0].epilogue),
        graph_(graph),
        exactness_(layer.exactness),
        reader_(reader),
        result_(reader.outputs[0]),
        buffer_(layer.outputs[0].buffer),
        channels_(layers_of(layer)[0].out_channels) {}

  bool absorb() {
    if (!result_.defined() || result_.dtype != DType::kFloat32) return false;
    for (const View& input : reader_.inputs) {
      if (input.buffer == buffer_ &&
          !(graph_.fills_buffer(input) && is_laid_out_alike(input, result_)))
        return false;
    }
    if (reader_.is(Primitive::kNormalize)) return absorb_batch_norm();
    if (!reader_.is(Primitive::kElementwise)) return false;
    program_ = reader_.as<Elementwise>();
    return program_->dtype == DType::kFloat32 &&
           absorb_slot(Elementwise::kFirstStep + program_->step_count - 1);
  }

  Epilogue epilogue() && { return std::move(epilogue_); }

  View residual;

 private:
  bool is_channel_dim(size_t d) const {
    return result_.sizes[d] == channels_ && (channels_ == 1 || result_.strides[d] == 1);
  }
  bool is_linear() const {
    return epilogue_.activation.kind == Kind::kNone && epilogue_.residual == Residual::kNone;
  }

  bool absorb_batch_norm() {
    const prim::Normalize& parameters = *reader_.as<prim::Normalize>();
    const std::vector<View>& in = reader_.inputs;
    const auto is_known = [this](const View& view) {
      return !view.defined() || (graph_.is_constant(view) && view.dtype == DType::kFloat32);
    };
    if (parameters.kind != prim::Normalize::kChannels || exactness_ == Exactness::kAsLaunched ||
        !is_linear() || !is_channel_dim(1) || !std::all_of(in.begin() + 1, in.end(), is_known)) {
      return false;
    }
    const std::shared_ptr<const FoldedNorm> folded = fold_batch_norm(graph_, reader_);
    if (folded == nullptr) return false;
    scale_by(folded->factors);
    epilogue_.bias = epilogue_.bias.empty()
                         ? folded->terms
                         : normalized_bias(graph_, reader_, folded->factors, epilogue_.bias);
    return true;
  }

  ChannelValues product(const ChannelValues& a, const ChannelValues& b) const {
    return ChannelValues(channels_, [&](size_t c) { return a[c] * b[c]; });
  }

  void scale_by(const ChannelValues& factors) {
    epilogue_.scale = epilogue_.scale.empty() ? factors : product(epilogue_.scale, factors);
  }

  bool multiply(const ChannelValues& factors) {
    if (!epilogue_.bias.empty()) epilogue_.bias = product(epilogue_.bias, factors);
    scale_by(factors);
    return is_linear() && factors.are_finite();
  }

  bool add(const PerChannel& terms, double sign) {
    if (!is_linear() || (exactness_ == Exactness::kAsLaunched && !epilogue_.bias.empty()))
      return false;
    epilogue_.bias = ChannelValues(
        channels_, [&](size_t c) { return epilogue_.bias.at_or(c, 0) + sign * terms[c]; });
    return true;
  }

  bool activate(Kind kind, std::optional<double> a = 0, std::optional<double> b = 0) {
    if (epilogue_.activation.kind != Kind::kNone || !a || !b || std::isnan(*a) || std::isnan(*b))
      return false;
    const bool is_approximate = kind != Kind::kClamp && kind != Kind::kPrelu;
    if (is_approximate && exactness_ == Exactness::kAsLaunched) return false;
    epilogue_.activation = {kind, static_cast<float>(*a), static_cast<float>(*b)};
    return kind != Kind::kClamp || *a <= *b;
  }

  bool activate_with_slopes(int slot) {
    if (number_in(slot)) return activate(Kind::kPrelu, number_in(slot));
    const std::optional<PerChannel> slopes = per_channel(slot);
    if (slopes) epilogue_.slopes = *slopes;
    return slopes && activate(Kind::kPrelu);
  }

  bool add_residual(int slot) {
    if (slot >= Elementwise::kFirstConstant || epilogue_.residual != Residual::kNone) return false;
    residual = reader_.inputs[slot];
    const bool is_activated = epilogue_.activation.kind != Kind::kNone;
    epilogue_.residual = is_activated ? Residual::kAfterActivation : Residual::kBeforeActivation;
    return residual.buffer != buffer_ && residual.buffer != result_.buffer &&
           is_laid_out_alike(residual, result_);
  }

  // The step in `slot` if it has this opcode.
  const Elementwise::Step* step_in(int slot, Opcode opcode) const {
    if (slot < Elementwise::kFirstStep) return nullptr;
    const Elementwise::Step& step = program_->steps[slot - Elementwise::kFirstStep];
    return step.opcode == opcode ? &step : nullptr;
  }

  bool is_sum(int slot) const {
    return slot < Elementwise::kFirstConstant && reader_.inputs[slot].buffer == buffer_;
  }
  bool are_same(int a, int b) const { return a == b || (is_sum(a) && is_sum(b)); }

  std::optional<double> number_in(int slot) const {
    if (slot >= Elementwise::kFirstStep) return std::nullopt;
    if (slot >= Elementwise::kFirstConstant)
      return program_->constants[slot - Elementwise::kFirstConstant].to_double();
    const View& view = reader_.inputs[slot];
    return graph_.is_constant(view) && count_of(view) == 1 ? std::optional(graph_.element(view, 0))
                                                           : std::nullopt;
  }

  std::optional<PerChannel> per_channel(int slot) const {
    if (const std::optional<double> number = number_in(slot)) return PerChannel(channels_, *number);
    if (slot >= Elementwise::kFirstConstant || !graph_.is_constant(reader_.inputs[slot]))
      return std::nullopt;
    const View& view = reader_.inputs[slot];
    int64_t stride = 0;
    for (size_t d = 0; d < view.sizes.size(); ++d) {
      if (view.sizes[d] == 1 || view.strides[d] == 0) continue;
      if (!is_channel_dim(d + result_.sizes.size() - view.sizes.size())) return std::nullopt;
      stride = view.strides[d];
    }
    return graph_.elements(view, channels_, stride);
  }

  // A factor goes into the packed weights, which a number that changes would have packed anew.
  std::optional<PerChannel> factors_in(int slot) const {
    const bool may_fold =
        exactness_ == Exactness::kWithinRounding && (graph_.has_fixed_numbers || !number_in(slot));
    return may_fold ? per_channel(slot) : std::nullopt;
  }

  // For clamp(v + 3, 0, 6) in `slot`: the slot of v, else -1.
  int ramp_operand(int slot) const {
    const Elementwise::Step* clamp = step_in(slot, Opcode::kClamp);
    const Elementwise::Step* sum =
        clamp != nullptr ? step_in(clamp->operands[0], Opcode::kAdd) : nullptr;
    const bool matches = sum != nullptr && number_in(sum->operands[1]) == 3 &&
                         number_in(clamp->operands[1]) == 0 && number_in(clamp->operands[2]) == 6;
    return matches ? sum->operands[0] : -1;
  }

  bool absorb_hard_swish(int v, int ramp) {
    const int operand = ramp_operand(ramp);
    return operand >= 0 && are_same(operand, v) && absorb_slot(v) && activate(Kind::kHardSwish);
  }

  bool absorb_sum(int a, int b) {
    if (a < Elementwise::kFirstStep && !is_sum(a)) std::swap(a, b);
    if (!absorb_slot(a)) return false;
    const std::optional<PerChannel> terms = per_channel(b);
    return terms ? add(*terms, 1) : add_residual(b);
  }

  bool absorb_product(int a, int b) {
    if (per_channel(a) || step_in(a, Opcode::kSigmoid) != nullptr) std::swap(a, b);
    if (const Elementwise::Step* sigmoid = step_in(b, Opcode::kSigmoid)) {
      return are_same(sigmoid->operands[0], a) && absorb_slot(a) && activate(Kind::kSilu);
    }
    if (const Elementwise::Step* sixth = step_in(b, Opcode::kMultiply)) {
      return number_in(sixth->operands[1]) == 1.0 / 6 && absorb_hard_swish(a, sixth->operands[0]);
    }
    const std::optional<PerChannel> factors = factors_in(b);
    return factors && absorb_slot(a) && multiply(*factors);
  }

  bool absorb_quotient(int a, int b) {
    const Elementwise::Step* product = step_in(a, Opcode::kMultiply);
    if (product != nullptr && ramp_operand(product->operands[1]) >= 0 && number_in(b) == 6)
      return absorb_hard_swish(product->operands[0], product->operands[1]);
    std::optional<PerChannel> factors = factors_in(b);
    if (!factors) return false;
    for (double& factor : *factors) factor = 1 / factor;
    return absorb_slot(a) && multiply(*factors);
  }

  // Whether the value in `slot` is the layer's result with a longer epilogue_.
  bool absorb_slot(int slot) {
    if (slot < Elementwise::kFirstStep) return is_sum(slot);
    const Elementwise::Step& step = program_->steps[slot - Elementwise::kFirstStep];
    const auto [a, b, c] = step.operands;
    switch (step.opcode) {
      case Opcode::kIdentity:
        return absorb_slot(a);
      case Opcode::kAdd:
        return absorb_sum(a, b);
      case Opcode::kSubtract: {
        const std::optional<PerChannel> terms = per_channel(b);
        return terms && absorb_slot(a) && add(*terms, -1);
      }
      case Opcode::kMultiply:
        return absorb_product(a, b);
      case Opcode::kDivide:
        return absorb_quotient(a, b);
      case Opcode::kMaximum:
        return absorb_slot(a) && activate(Kind::kClamp, number_in(b), INFINITY);
      case Opcode::kMinimum:
        return absorb_slot(a) && activate(Kind::kClamp, -INFINITY, number_in(b));
      case Opcode::kClamp:
        return absorb_slot(a) && activate(Kind::kClamp, number_in(b), number_in(c));
      case Opcode::kPrelu:
        return absorb_slot(a) && activate_with_slopes(b);
      case Opcode::kElu:
        return absorb_slot(a) && activate(Kind::kElu, number_in(b));
      case Opcode::kSigmoid:
        return absorb_slot(a) && activate(Kind::kSigmoid);
      case Opcode::kTanh:
        return absorb_slot(a) && activate(Kind::kTanh);
      case Opcode::kSilu:
        return absorb_slot(a) && activate(Kind::kSilu);
      case Opcode::kGelu:
        return absorb_slot(a) && activate(Kind::kGelu);
      default:
        return false;
    }
  }

  Epilogue epilogue_;
  const Graph& graph_;
  const Exactness exactness_;
  const Node& reader_;
  const View& result_;
  const int buffer_;
  const int64_t channels_;
  const Elementwise* program_ = nullptr;
};

}  // namespace

// A layer takes the place of its reader, where the sweep meets it again.
void fuse_epilogues(Graph& graph) {
  if (!graph.has(Primitive::kElementwise) && !graph.has(Primitive::kNormalize)) return;
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& node = graph.nodes[i];
    const int reader = layers_of(node).size() == 1 ? uses.only_reader(node.outputs[0]) : -1;
    if (reader < 0 || !uses.can_move(node, i, reader)) continue;
    Node& replaced = graph.nodes[reader];
    Extension extension(graph, node, replaced);
    if (!extension.absorb()) continue;
    node.inputs[LayerChain::kResidual] = std::move(extension.residual);
    layers_of(node)[0].epilogue = std::move(extension).epilogue();
    node.outputs[0] = std::move(replaced.outputs[0]);
    node.outputs.resize(1);
    replaced = std::exchange(node, {});
    node.is_removed = true;
  }
  graph.erase_removed_nodes();
}

}  // namespace sconce::cpu::plan
