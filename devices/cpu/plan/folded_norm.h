// A batch norm with constant parameters, as one factor and one term for each channel.
#ifndef SCONCE_DEVICES_CPU_PLAN_FOLDED_NORM_H_
#define SCONCE_DEVICES_CPU_PLAN_FOLDED_NORM_H_

#include <memory>

#include "sconce/devices/cpu/plan/layer_chain.h"

namespace sconce::cpu::plan {

struct FoldedNorm {
  ChannelValues factors;
  ChannelValues terms;
};

// Null if a factor is not finite. It is worked out once for all sizes, and kept with the variances.
std::shared_ptr<const FoldedNorm> fold_batch_norm(const Graph& graph, const Node& norm);

// What the norm makes of a layer's own bias. It subtracts the means first, since they are close.
ChannelValues normalized_bias(const Graph& graph, const Node& norm, const ChannelValues& factors,
                              const ChannelValues& bias);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_FOLDED_NORM_H_
