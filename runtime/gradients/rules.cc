#include "sconce/runtime/gradients/rules.h"

#include "sconce/devices/prim/host_routine.h"

namespace sconce::gradients {
namespace {

absl::Status constant(Step& step, const Launch& launch) { return absl::OkStatus(); }

absl::Status missing(Step& step, const Launch& launch) {
  return no_rule(concat("the primitive '", launch.primitive, "'"));
}

Reads routine_reads(const Launch& launch, Mask tracked) {
  return launch.as<prim::HostRoutine>()->derivative == nullptr ? Reads() : Reads{kEvery, kEvery};
}

absl::Status routine(Step& step, const Launch& launch) {
  const prim::HostRoutine& host = *launch.as<prim::HostRoutine>();
  if (host.derivative == nullptr) return no_rule(concat("the host routine '", host.name, "'"));
  std::vector<Tensor> results(launch.inputs.size());
  SCONCE_RETURN_IF_ERROR(
      host.derivative(step.context, launch, step.gradients(), absl::MakeSpan(results)));
  for (int i = 0; i < std::ssize(results); ++i) {
    SCONCE_RETURN_IF_ERROR(step.add(i, std::move(results[i])));
  }
  return absl::OkStatus();
}

absl::Status copy(Step& step, const Launch& launch) { return step.add(0, step.take_gradient()); }

constexpr Rule kCopyRule = {always_reads<0>, copy};
constexpr Rule kConstantRule = {always_reads<0>, constant};
constexpr Rule kMissingRule = {always_reads<0>, missing};
constexpr Rule kHostRoutineRule = {routine_reads, routine};

}  // namespace

absl::Status no_rule(std::string_view what) {
  return unimplemented("there is no gradient rule for ", what,
                       ". Detach its inputs if they need no gradient through it");
}

const Rule& rule_for(Primitive primitive) {
  // clang-format off
  switch (primitive) {
    case Primitive::kCopy: return kCopyRule;
    case Primitive::kElementwise: return kElementwiseRule;
    case Primitive::kReduce: return kReduceRule;
    case Primitive::kScan: return kScanRule;
    case Primitive::kSort: return kSortRule;
    case Primitive::kGather: return kGatherRule;
    case Primitive::kScatter: return kScatterRule;
    case Primitive::kMatmul: return kMatmulRule;
    case Primitive::kConvolution: return kConvolutionRule;
    case Primitive::kAttention: return kAttentionRule;
    case Primitive::kRecurrent: return kRecurrentRule;
    case Primitive::kPool: return kPoolRule;
    case Primitive::kResample: return kResampleRule;
    case Primitive::kGridSample: return kGridSampleRule;
    case Primitive::kNormalize: return kNormalizeRule;
    case Primitive::kSoftmax: return kSoftmaxRule;
    case Primitive::kFft: return kFftRule;
    case Primitive::kHostRoutine: return kHostRoutineRule;
    case Primitive::kFill:
    case Primitive::kSequence:
    case Primitive::kSearch:
    case Primitive::kCompact: return kConstantRule;
    case Primitive::kRandom:
    case Primitive::kQuantizedMatmul:
    case Primitive::kQuantizedConvolution: break;
  }
  // clang-format on
  return kMissingRule;
}

}  // namespace sconce::gradients
