#include "sconce/devices/gpu/primitives.h"

#include <algorithm>

#include "sconce/devices/gpu/walk.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

using enum Primitive;

bool computes(const Traits& traits, DType dtype) {
  if (dtype == DType::kFloat64) return traits.has_double;
  return has_arithmetic(dtype) && !is_complex(dtype) && dtype != DType::kUInt64;
}

bool all_tensors(const Launch& launch, absl::FunctionRef<bool(const Tensor&)> holds) {
  const auto passes = [holds](const Tensor& t) { return !t.defined() || holds(t); };
  return std::ranges::all_of(launch.inputs, passes) && std::ranges::all_of(launch.outputs, passes);
}

bool fits_walk(const Tensor& tensor) {
  return tensor.dim() - std::ranges::count(tensor.sizes(), 1) <= Walk::kMaxRank;
}

// Whether it moves elements without looking at them, and so takes every dtype.
bool only_moves(const Launch& launch) {
  if (const auto* scatter = launch.as<prim::Scatter>()) {
    return scatter->combine == prim::Combine::kAssign;
  }
  return launch.primitive == kFill || launch.primitive == kGather ||
         (launch.primitive == kCopy && launch.inputs[0].dtype() == launch.outputs[0].dtype());
}

bool has_every_step(const Traits& traits, const prim::Elementwise& program) {
  return computes(traits, program.dtype) &&
         std::all_of(program.steps, program.steps + program.step_count,
                     [](const auto& step) { return step.opcode <= prim::Opcode::kLgamma; });
}

}  // namespace

bool supports(const Traits& traits, const Launch& launch) {
  const auto is_computed = [&traits](const Tensor& t) { return computes(traits, t.dtype()); };
  if (!all_tensors(launch, fits_walk) ||
      !(only_moves(launch) || all_tensors(launch, is_computed))) {
    return false;
  }
  switch (launch.primitive) {
    case kElementwise:
      return has_every_step(traits, *launch.as<prim::Elementwise>());
    case kSequence: {
      const prim::Sequence& sequence = *launch.as<prim::Sequence>();
      return traits.has_double || (sequence.start.is_int() && sequence.step.is_int());
    }
    case kRandom:
      return launch.as<prim::Random>()->distribution <= prim::Distribution::kInteger;
    case kGather:
    case kScatter:
      return launch.inputs.size() <= 1 + kMostIndices &&
             (only_moves(launch) || traits.has_wide_atomics ||
              element_size(launch.outputs[0].dtype()) < 8);
    case kResample:
      return is_floating(launch.outputs[0].dtype());
    case kQuantizedMatmul:
    case kQuantizedConvolution:
    case kFft:
    case kHostRoutine:
      return false;
    default:
      return true;
  }
}

absl::Status run(Gpu& gpu, const Launch& launch) {
  // clang-format off
  switch (launch.primitive) {
    case kCopy: return run_copy(gpu, launch);
    case kFill: return run_fill(gpu, launch);
    case kSequence: return run_sequence(gpu, launch);
    case kRandom: return run_random(gpu, launch);
    case kElementwise: return run_elementwise(gpu, launch);
    case kReduce: return run_reduce(gpu, launch);
    case kScan: return run_scan(gpu, launch);
    case kSort: return run_sort(gpu, launch);
    case kSearch: return run_search(gpu, launch);
    case kGather: return run_gather(gpu, launch);
    case kScatter: return run_scatter(gpu, launch);
    case kCompact: return run_compact(gpu, launch);
    case kMatmul: return run_matmul(gpu, launch);
    case kConvolution: return run_convolution(gpu, launch);
    case kAttention: return run_attention(gpu, launch);
    case kRecurrent: return run_recurrent(gpu, launch);
    case kPool: return run_pool(gpu, launch);
    case kResample: return run_resample(gpu, launch);
    case kGridSample: return run_grid_sample(gpu, launch);
    case kNormalize: return run_normalize(gpu, launch);
    case kSoftmax: return run_softmax(gpu, launch);
    default: return unimplemented("a GPU does not compute ", launch.primitive);
  }
  // clang-format on
}

}  // namespace sconce::gpu
