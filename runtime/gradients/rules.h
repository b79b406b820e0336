// The gradient rule of each primitive. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_RULES_H_
#define SCONCE_RUNTIME_GRADIENTS_RULES_H_

#include <cstdint>

#include "sconce/runtime/gradients/step.h"

namespace sconce::gradients {

// Bit i stands for input or output i. A launch that reads its output has the earlier value of that
// as one more input, the last.
using Mask = uint32_t;

inline constexpr Mask kEvery = ~Mask{0};
constexpr Mask bit(int index) { return Mask{1} << index; }

// The tensors that a rule reads. The others need not outlive the launch.
struct Reads {
  Mask inputs = 0;
  Mask outputs = 0;
};

struct Rule {
  // `tracked` has the inputs whose gradients may be wanted.
  Reads (*reads)(const Launch& launch, Mask tracked);
  // Only the tensors of `launch` that it reads are defined.
  absl::Status (*apply)(Step& step, const Launch& launch);
};

// For a primitive that has none, one that fails with its name.
const Rule& rule_for(Primitive primitive);

// Unimplemented, for "the gradient of `what`".
absl::Status no_rule(std::string_view what);

template <Mask kInputs, Mask kOutputs = 0>
Reads always_reads(const Launch& launch, Mask tracked) {
  return {kInputs, kOutputs};
}

// elementwise_rule.cc
extern const Rule kElementwiseRule;

// reduction_rules.cc
extern const Rule kReduceRule;
extern const Rule kScanRule;

// index_rules.cc
extern const Rule kSortRule;
extern const Rule kGatherRule;
extern const Rule kScatterRule;

// layer_rules.cc
extern const Rule kMatmulRule;
extern const Rule kConvolutionRule;
extern const Rule kSoftmaxRule;
extern const Rule kFftRule;

// image_rules.cc
extern const Rule kPoolRule;
extern const Rule kResampleRule;

// fused_rules.cc
extern const Rule kNormalizeRule;
extern const Rule kAttentionRule;
extern const Rule kRecurrentRule;
extern const Rule kGridSampleRule;

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_RULES_H_
