#include "sconce/devices/gpu/plan.h"

#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/plan/executor.h"
#include "sconce/devices/plan/passes.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/normalize.h"

namespace sconce::gpu {
namespace {

using plan::Graph;
using plan::Node;
using plan::View;

void spell_out_batch_norms(Graph& graph) {
  for (Node& node : graph.nodes) {
    const prim::Normalize* normalize = node.as<prim::Normalize>();
    if (normalize == nullptr || normalize->kind != prim::Normalize::kChannels) continue;
    node.set(channel_program(*normalize, node.inputs[0].dtype, node.inputs[1].defined(),
                             node.inputs[2].defined()));
    std::erase_if(node.inputs, [](const View& view) { return !view.defined(); });
    node.outputs.resize(1);
    for (View& vector : absl::MakeSpan(node.inputs).subspan(1)) {
      vector.sizes = channel_shape(node.inputs[0].sizes);
      vector.strides = contiguous_strides(vector.sizes);
    }
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> compile_plan(Backend& backend, Context& context,
                                                         const Recording& recording) {
  Graph graph(recording);
  for (const auto pass : {plan::separate_overwrites, plan::remove_unread_results,
                          plan::skip_plain_copies, spell_out_batch_norms, plan::fuse_elementwise}) {
    pass(graph);
  }
  return plan::make_executable(backend, context, graph);
}

}  // namespace sconce::gpu
