#include "sconce/runtime/gradients/backward_pass.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/runtime/gradients/history.h"
#include "sconce/runtime/gradients/step.h"
#include "sconce/runtime/gradients/view_nodes.h"

namespace sconce::gradients {
namespace {

struct Seed {
  Edge edge;
  Tensor gradient;
};

absl::StatusOr<Tensor> first_gradient(Context& context, const Tensor& output, const Tensor& given,
                                      bool create_graph) {
  if (!given.defined()) {
    SCONCE_REQUIRE(output.numel() == 1 && !is_complex(output.dtype()),
                   "only an output with one real element has an implied gradient, not ", output,
                   ". Sum it, or give grad_outputs");
    return prim::full(context, output.sizes(), 1, output.dtype(), output.device());
  }
  SCONCE_REQUIRE(given.sizes() == output.sizes() && !given.is_sparse() &&
                     is_complex(given.dtype()) == is_complex(output.dtype()),
                 "the gradient ", given, " does not fit the output ", output);
  return create_graph ? given : detached(given);
}

// An output that derives only from weights is constant here, though PyTorch would track it.
absl::StatusOr<std::vector<Seed>> seeds_of(Context& context, const Request& request) {
  const auto& [outputs, given, retain_graph, create_graph, allow_unused] = request;
  SCONCE_REQUIRE(!outputs.empty(), "there must be an output to differentiate");
  SCONCE_REQUIRE(given.empty() || given.size() == outputs.size(), "there are ", outputs.size(),
                 " outputs but ", given.size(), " gradients for them");
  std::vector<Seed> seeds;
  for (size_t i = 0; i < outputs.size(); ++i) {
    SCONCE_REQUIRE(outputs[i].defined() && !outputs[i].is_sparse(), "output ", i,
                   " must be a strided tensor, not ", outputs[i]);
    Edge edge = edge_of(outputs[i]);
    if (!edge) continue;
    SCONCE_ASSIGN_OR_RETURN(
        Tensor gradient,
        first_gradient(context, outputs[i], given.empty() ? Tensor() : given[i], create_graph));
    seeds.push_back({std::move(edge), std::move(gradient)});
  }
  if (!seeds.empty()) return seeds;
  return failed_precondition(
      "the output does not require grad: it derives from no tensor that did while gradients were "
      "on. Mark an input before computing it, or use require_parameter_gradients");
}

absl::StatusOr<std::vector<Edge>> targets_of(Tensors inputs) {
  std::vector<Edge> targets;
  for (const Tensor& input : inputs) {
    SCONCE_REQUIRE(input.defined() && !input.is_sparse(), "input ", targets.size(),
                   " must be a strided tensor, not ", input);
    if (is_dormant(input)) return dormant_error(input);
    if (!targets.emplace_back(edge_of(input))) {
      return failed_precondition("input ", targets.size() - 1, ", ", input,
                                 ", does not require grad. Mark it before computing the outputs");
    }
  }
  return targets;
}

class BackwardPass {
 public:
  BackwardPass(Context& context, const Request& request)
      : context_(context),
        mode_(context, request.create_graph),
        creates_graph_(request.create_graph),
        retains_graph_(request.retain_graph.value_or(request.create_graph)) {}

  // Finds the nodes behind the seeds. None that is older than `oldest` can lead to a target.
  void explore(std::vector<Seed> seeds, uint64_t oldest) {
    seeds_ = std::move(seeds);
    const auto visit = [&](const Edge& edge) {
      if (edge && edge.node->sequence >= oldest && places_.emplace(edge.node.get(), 0).second) {
        states_.push_back({edge.node.get()});
      }
    };
    for (const Seed& seed : seeds_) visit(seed.edge);
    for (size_t next = 0; next < states_.size(); ++next) {
      for (const Edge& input : states_[next].node->inputs) visit(input);
    }
    std::sort(states_.begin(), states_.end(),
              [](const State& a, const State& b) { return a.node->sequence < b.node->sequence; });
    for (size_t i = 0; i < states_.size(); ++i) places_[states_[i].node] = i;
  }

  // Every edge that was found and whose tensor keeps its gradient.
  std::vector<Edge> kept_edges() const {
    std::vector<Edge> edges;
    for (const State& state : states_) {
      for (int k = 0; k < std::ssize(state.node->outputs); ++k) {
        if (!state.node->outputs[k].keeper.expired()) edges.push_back({Ref<Node>(state.node), k});
      }
    }
    return edges;
  }

  bool reaches(const Edge& edge) { return find(edge) != nullptr; }

  // A new tensor for each target, which is undefined unless the pass reaches it.
  absl::StatusOr<std::vector<Tensor>> run(absl::Span<const Edge> targets) {
    for (const Edge& target : targets) {
      if (target.node->is_bypassed) {
        return unimplemented(
            "a tensor that repeats its elements, as after expand, has no gradient of its own once "
            "a view of it has been taken. Differentiate with respect to a clone of it");
      }
      if (State* state = find(target)) state->is_target = true;
    }
    choose_nodes();
    for (const Seed& seed : seeds_) {
      if (Sum* sum = sum_of(seed.edge)) {
        SCONCE_RETURN_IF_ERROR(accumulate(context_, *sum, seed.edge.geometry(), seed.gradient));
      }
    }
    for (auto state = states_.rbegin(); state != states_.rend(); ++state) {
      if (!state->runs) continue;
      const std::string_view name = state->node->operator_name;
      Tape::Watcher* const watcher = context_.tape->watcher;
      if (watcher != nullptr) watcher->begin_gradient(name);
      const absl::Status status = run_node(*state);
      if (watcher != nullptr) watcher->end_gradient();
      if (status.ok()) continue;
      return name.empty() ? status : annotate(status, concat("in the gradient of ", name, ": "));
    }
    std::vector<Tensor> results(targets.size());
    for (size_t i = 0; i < targets.size(); ++i) {
      if (State* state = find(targets[i])) results[i] = state->sums[targets[i].output].total;
    }
    for (State& state : states_) state.sums.clear();
    for (size_t i = 0; i < targets.size(); ++i) {
      if (reaches(targets[i])) SCONCE_RETURN_IF_ERROR(finish(results[i], targets[i].geometry()));
    }
    return results;
  }

 private:
  struct State {
    Node* node;
    bool is_target = false;
    bool runs = false;                 // A target lies behind it.
    absl::InlinedVector<Sum, 1> sums;  // For its outputs, if either holds.
  };

  State* find(const Edge& edge) {
    const auto found = places_.find(edge.node.get());
    return found == places_.end() ? nullptr : &states_[found->second];
  }

  Sum* sum_of(const Edge& edge) {
    State* state = find(edge);
    const bool is_wanted = state != nullptr && !state->sums.empty() && edge.geometry().numel() > 0;
    return is_wanted ? &state->sums[edge.output] : nullptr;
  }

  void choose_nodes() {
    for (State& state : states_) {
      const Node& node = *state.node;
      state.runs = std::any_of(node.inputs.begin(), node.inputs.end(),
                               [this](const Edge& input) { return sum_of(input) != nullptr; });
      if (state.runs || state.is_target) state.sums.resize(node.outputs.size());
      if (state.runs && !state.is_target && node.kind == Node::Kind::kView) {
        const Geometry& view = node.outputs[0].geometry;
        state.sums[0].is_folded = without_repeats(view).numel() < view.numel();
      }
    }
  }

  // Each slice of a tensor would otherwise fill a gradient of the tensor's size with zeros.
  Ref<Node> shortest_way(Node& node) {
    Ref<Node> way(&node);
    while (is_part_of_a_view(*way) && !find(way->inputs[0])->is_target) {
      const Sum* beyond = sum_of(way->inputs[0].node->inputs[0]);
      Ref<Node> shorter =
          beyond == nullptr || beyond->is_folded ? nullptr : without_middle_view(*way);
      if (!shorter) break;
      way = std::move(shorter);
    }
    return way;
  }

  absl::Status run_node(State& state) {
    Node& node = *state.node;
    absl::InlinedVector<Tensor, 3> gradients;
    for (Sum& sum : state.sums) {
      gradients.push_back(state.is_target ? sum.total : std::move(sum.total));
    }
    if (std::any_of(gradients.begin(), gradients.end(), std::mem_fn(&Tensor::defined))) {
      const Ref<Node> rule = shortest_way(node);
      absl::InlinedVector<Sum*, 8> sums;
      for (const Edge& input : rule->inputs) sums.push_back(sum_of(input));
      Step step(context_, *rule, absl::MakeSpan(gradients), sums);
      SCONCE_RETURN_IF_ERROR(rule->differentiate(step));
    }
    if (!retains_graph_) node.release();
    return absl::OkStatus();
  }

  absl::Status finish(Tensor& gradient, const Geometry& target) {
    if (!gradient.defined() || !is_exclusive(gradient) || !is_packed_as(gradient, target)) {
      SCONCE_ASSIGN_OR_RETURN(gradient, packed_copy(context_, gradient, target));
    }
    if (!creates_graph_) detach_in_place(gradient);
    // In PyTorch the weights would keep a constant gradient differentiable.
    if (creates_graph_ && !is_tracked(gradient)) gradient = branch_of(gradient, {});
    return absl::OkStatus();
  }

  Context& context_;
  const RecordingMode mode_;
  const bool creates_graph_;
  const bool retains_graph_;
  std::vector<Seed> seeds_;    // They keep the nodes alive.
  std::vector<State> states_;  // Each after those of its inputs.
  absl::flat_hash_map<const Node*, size_t> places_;
};

uint64_t oldest_of(absl::Span<const Edge> targets) {
  uint64_t oldest = UINT64_MAX;
  for (const Edge& target : targets) oldest = std::min(oldest, target.node->sequence);
  return oldest;
}

}  // namespace

bool is_dormant(const Tensor& tensor) { return tensor.requires_grad() && !is_tracked(tensor); }

absl::Status dormant_error(const Tensor& tensor) {
  const std::string& label = tensor.storage()->label();
  return failed_precondition(label.empty() ? to_string(tensor) : label,
                             " was saved as requiring gradients, but gets them only on request. "
                             "Use require_gradient or require_parameter_gradients");
}

absl::StatusOr<std::vector<Tensor>> differentiate(Context& context, const Request& request,
                                                  Tensors inputs) {
  SCONCE_REQUIRE(!inputs.empty(), "there must be an input to differentiate with respect to");
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Edge> targets, targets_of(inputs));
  SCONCE_ASSIGN_OR_RETURN(std::vector<Seed> seeds, seeds_of(context, request));
  BackwardPass pass(context, request);
  pass.explore(std::move(seeds), oldest_of(targets));
  for (size_t i = 0; i < targets.size() && !request.allow_unused; ++i) {
    SCONCE_REQUIRE(pass.reaches(targets[i]) || targets[i].node->is_bypassed, "input ", i, ", ",
                   inputs[i],
                   ", was not used to compute the outputs. Set allow_unused=True if that is "
                   "intended");
  }
  return pass.run(targets);
}

absl::Status accumulate_gradients(Context& context, const Request& request) {
  SCONCE_ASSIGN_OR_RETURN(std::vector<Seed> seeds, seeds_of(context, request));
  BackwardPass pass(context, request);
  pass.explore(std::move(seeds), 0);
  const std::vector<Edge> targets = pass.kept_edges();
  SCONCE_ASSIGN_OR_RETURN(std::vector<Tensor> gradients, pass.run(targets));
  for (size_t i = 0; i < targets.size(); ++i) {
    const std::shared_ptr<Tensor> kept = targets[i].node->outputs[targets[i].output].keeper.lock();
    if (kept == nullptr || !gradients[i].defined()) continue;
    if (!kept->defined()) {
      *kept = std::move(gradients[i]);
    } else if (request.create_graph) {
      SCONCE_ASSIGN_OR_RETURN(*kept, prim::evaluate(context, Expr(*kept) + gradients[i]));
    } else {
      SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(*kept) + gradients[i], *kept));
    }
  }
  return absl::OkStatus();
}

std::shared_ptr<const Resources> resources_of(Tensors outputs) {
  for (const Tensor& output : outputs) {
    const Edge start = edge_of(output);
    for (const Node* node = start.node.get(); node != nullptr;) {
      if (node->resources != nullptr) return node->resources;
      const auto input = std::find_if(node->inputs.rbegin(), node->inputs.rend(),
                                      [](const Edge& edge) { return static_cast<bool>(edge); });
      node = input == node->inputs.rend() ? nullptr : input->node.get();
    }
  }
  return nullptr;
}

}  // namespace sconce::gradients
