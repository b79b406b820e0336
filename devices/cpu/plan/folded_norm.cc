#include "sconce/devices/cpu/plan/folded_norm.h"

#include <bit>
#include <cmath>

#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/normalize.h"

namespace sconce::cpu::plan {
namespace {

using sconce::plan::Weight;

enum Input : uint8_t { kWeights = 1, kBiases, kMeans, kVariances };

// Empty if the application can change a parameter unseen.
sconce::plan::Key key_of(const Graph& graph, const Node& norm) {
  constexpr int64_t kIsFoldedNorm = -2;
  constexpr size_t kWords = 15;
  sconce::plan::Key key;
  key.reserve(kWords);
  key = {kIsFoldedNorm, std::bit_cast<int64_t>(norm.as<prim::Normalize>()->epsilon),
         norm.outputs[0].sizes[1]};
  for (const Input input : {kWeights, kBiases, kMeans, kVariances}) {
    const View& view = norm.inputs[input];
    key.push_back(view.defined() ? view.offset : -1);
    if (!view.defined()) continue;
    const Storage& storage = *graph.buffers[view.buffer].constant;
    if (storage.is_volatile()) return {};
    sconce::plan::add_to_key(key, storage);
  }
  return key;
}

}  // namespace

ChannelValues normalized_bias(const Graph& graph, const Node& norm, const ChannelValues& factors,
                              const ChannelValues& bias) {
  const float* biases = constant_floats(graph, norm.inputs[kBiases]);
  const float* means = constant_floats(graph, norm.inputs[kMeans]);
  return ChannelValues(factors.size(), [&](size_t c) {
    return (bias.at_or(c, 0) - means[c]) * factors[c] + (biases == nullptr ? 0 : biases[c]);
  });
}

std::shared_ptr<const FoldedNorm> fold_batch_norm(const Graph& graph, const Node& norm) {
  sconce::plan::Key key = key_of(graph, norm);
  Weight* home =
      key.empty() ? nullptr : Weight::of(*graph.buffers[norm.inputs[kVariances].buffer].constant);
  if (const auto found = home == nullptr ? nullptr : home->find_derived(key))
    return std::static_pointer_cast<const FoldedNorm>(found);

  const float* weights = constant_floats(graph, norm.inputs[kWeights]);
  const float* variances = constant_floats(graph, norm.inputs[kVariances]);
  const auto epsilon = static_cast<float>(norm.as<prim::Normalize>()->epsilon);
  const ChannelValues factors(norm.outputs[0].sizes[1], [=](size_t c) {
    return (weights == nullptr ? 1 : weights[c]) / std::sqrt(variances[c] + epsilon);
  });
  if (!factors.are_finite()) return nullptr;
  auto folded = std::make_shared<const FoldedNorm>(
      FoldedNorm{factors, normalized_bias(graph, norm, factors, {})});
  if (home != nullptr)
    home->keep(Weight::Derived::kComputed, std::move(key), folded,
               2 * factors.size() * sizeof(float));
  return folded;
}

}  // namespace sconce::cpu::plan
