// It borrows those passes of the CPU's planner that read no data and suit any device.
#include "sconce/devices/gpu/plan.h"

#include "sconce/devices/cpu/plan/arena.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

using cpu::plan::ArenaBlock;
using cpu::plan::Graph;
using cpu::plan::Node;
using cpu::plan::View;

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

std::vector<ArenaBlock> find_lifetimes(const Graph& graph) {
  std::vector<ArenaBlock> blocks(graph.buffers.size());
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const std::vector<View>* views : {&graph.nodes[i].inputs, &graph.nodes[i].outputs}) {
      for (const View& view : *views) {
        if (!view.defined() || !graph.buffers[view.buffer].is_temporary()) continue;
        ArenaBlock& block = blocks[view.buffer];
        block = {graph.buffers[view.buffer].bytes, block.first_step < 0 ? i : block.first_step, i};
      }
    }
  }
  return blocks;
}

// Kernels take only addresses from a tensor, so the storages here just wrap those of each run.
class GpuExecutable final : public Executable {
 public:
  explicit GpuExecutable(Gpu& gpu) : gpu_(gpu) {}

  absl::Status build(const Graph& graph) {
    std::vector<ArenaBlock> blocks = find_lifetimes(graph);
    arena_ = Storage::wrap(nullptr, lay_out(blocks));
    std::vector<Ref<Storage>> storages;
    for (const Recording::Buffer& buffer : graph.buffers) {
      storages.push_back(buffer.constant       ? buffer.constant
                         : buffer.external < 0 ? arena_
                                               : Storage::wrap(nullptr, buffer.bytes));
      if (buffer.external >= 0) externals_.emplace_back(buffer.external, storages.back());
    }
    const auto bind = [&](const std::vector<View>& views, std::vector<Tensor>& tensors) {
      for (const View& view : views) {
        tensors.emplace_back();
        if (!view.defined()) continue;
        const auto start =
            static_cast<int64_t>(blocks[view.buffer].offset / element_size(view.dtype));
        SCONCE_ASSIGN_OR_RETURN(tensors.back(),
                                Tensor::view_of(storages[view.buffer], view.dtype, view.sizes,
                                                view.strides, start + view.offset));
      }
      return absl::OkStatus();
    };
    for (const Node& node : graph.nodes) {
      Step& step = steps_.emplace_back(Step{node.primitive, node.parameters});
      SCONCE_RETURN_IF_ERROR(bind(node.inputs, step.inputs));
      SCONCE_RETURN_IF_ERROR(bind(node.outputs, step.outputs));
      step.info = {node.origin, to_string(node.primitive), prim::count_flops(step.launch())};
    }
    return absl::OkStatus();
  }

  size_t arena_bytes() const override { return arena_->size(); }

  absl::Status run(Context& context, absl::Span<void* const> externals, void* arena,
                   Listener* listener, int& failed_origin) override {
    arena_->point_at(arena);
    for (const auto& [index, storage] : externals_) storage->point_at(externals[index]);
    for (const Step& step : steps_) {
      if (listener != nullptr) listener->begin_step(step.info);
      const absl::Status status = gpu::run(gpu_, step.launch());
      if (listener != nullptr) listener->end_step();
      failed_origin = step.info.origin;
      SCONCE_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

 private:
  struct Step {
    Launch launch() const {
      return {primitive, parameters.data(), parameters.size(), inputs, outputs};
    }

    Primitive primitive;
    std::vector<std::byte> parameters;
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    StepInfo info;
  };

  Gpu& gpu_;
  Ref<Storage> arena_;
  std::vector<std::pair<int, Ref<Storage>>> externals_;
  std::vector<Step> steps_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> compile_plan(Gpu& gpu, const Recording& recording) {
  Graph graph(recording);
  for (const auto pass :
       {cpu::plan::separate_overwrites, cpu::plan::remove_unread_results,
        cpu::plan::skip_plain_copies, spell_out_batch_norms, cpu::plan::fuse_elementwise}) {
    pass(graph);
  }
  auto executable = std::make_shared<GpuExecutable>(gpu);
  SCONCE_RETURN_IF_ERROR(executable->build(graph));
  return executable;
}

}  // namespace sconce::gpu
