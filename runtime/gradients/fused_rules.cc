// The gradients of fused primitives: each is computed again, spelled out, and differentiated.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/runtime/gradients/backward_pass.h"
#include "sconce/runtime/gradients/decompositions.h"
#include "sconce/runtime/gradients/history.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

template <Outputs (*kSpellOut)(Context&, const Launch&)>
absl::Status through(Step& step, const Launch& launch) {
  Context& context = step.context;
  const bool creates_graph = context.grad_enabled;
  std::vector<Tensor> operands(launch.inputs.begin(), launch.inputs.end());
  std::vector<Tensor> targets;
  for (int i = 0; i < std::ssize(operands); ++i) {
    Tensor& x = operands[i];
    if (!x.defined()) continue;
    SCONCE_ASSIGN_OR_RETURN(x, prim::to_dtype(context, x, compute_dtype(x.dtype())));
    if (!step.wants(i)) continue;
    if (may_repeat_elements(Geometry::of(x))) {
      SCONCE_ASSIGN_OR_RETURN(x, prim::clone(context, x, MemoryFormat::kContiguous));
    }
    targets.push_back(x = branch_of(x, edge_of(x)));
  }
  if (targets.empty()) return absl::OkStatus();

  Launch again = launch;
  again.inputs = operands;
  const Outputs computed = [&] {
    const RecordingMode recording(context, true);
    return kSpellOut(context, again);
  }();
  SCONCE_RETURN_IF_ERROR(computed.status());
  std::vector<Tensor> outputs;
  std::vector<Tensor> weights;
  for (size_t k = 0; k < step.gradients().size(); ++k) {
    if (!step.gradients()[k].defined() || !is_tracked((*computed)[k])) continue;
    const Tensor& output = outputs.emplace_back((*computed)[k]);
    SCONCE_ASSIGN_OR_RETURN(weights.emplace_back(),
                            prim::reshape(context, step.gradients()[k], output.sizes()));
  }
  if (outputs.empty()) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(
      std::vector<Tensor> found,
      differentiate(context, {outputs, weights, creates_graph, creates_graph, true}, targets));
  auto next = found.begin();
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (step.wants(i)) SCONCE_RETURN_IF_ERROR(step.add(i, std::move(*next++)));
  }
  return absl::OkStatus();
}

}  // namespace

const Rule kNormalizeRule = {always_reads<kEvery>, through<spell_out_normalize>};
const Rule kAttentionRule = {always_reads<kEvery>, through<spell_out_attention>};
const Rule kRecurrentRule = {always_reads<kEvery>, through<spell_out_recurrent>};
const Rule kGridSampleRule = {always_reads<kEvery>, through<spell_out_grid_sample>};

}  // namespace sconce::gradients
