#include "sconce/devices/cpu/plan/compile.h"

#include <algorithm>
#include <unordered_set>

#include "sconce/devices/cpu/plan/arena.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/devices/status.h"

namespace sconce::cpu::plan {
namespace {

double flops_of(absl::Span<const Layer> layers) {
  double flops = 0;
  for (const Layer& layer : layers) {
    flops += 2 * static_cast<double>(layer.weight.numel()) *
             static_cast<double>(layer.batch * layer.height.outputs * layer.width.outputs);
  }
  return flops;
}

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(Backend& backend) : backend_(backend) {}

  absl::Status build(const Graph& graph, ThreadPool* pool) {
    // One block for each buffer, and then one for the scratch memory of each step.
    std::vector<ArenaBlock> blocks(graph.buffers.size());
    steps_.resize(graph.nodes.size());
    for (int i = 0; i < std::ssize(graph.nodes); ++i) {
      const Node& node = graph.nodes[i];
      if (!node.layers.empty()) {
        SCONCE_ASSIGN_OR_RETURN(steps_[i].layers, prepare_layers(node.layers, pool));
      }
      blocks.push_back({node.layers.empty() ? 0 : steps_[i].layers->scratch_bytes(), i, i});
      for (const std::vector<View>* views : {&node.inputs, &node.outputs}) {
        for (const View& view : *views) {
          if (!view.defined() || !graph.buffers[view.buffer].is_temporary()) continue;
          ArenaBlock& block = blocks[view.buffer];
          block = {graph.buffers[view.buffer].bytes, block.first_step < 0 ? i : block.first_step,
                   i};
        }
      }
    }
    arena_ = Storage::wrap(nullptr, lay_out(blocks));
    for (const Recording::Buffer& buffer : graph.buffers) {
      if (buffer.external >= std::ssize(externals_)) externals_.resize(buffer.external + 1);
      if (buffer.external >= 0) externals_[buffer.external] = Storage::wrap(nullptr, buffer.bytes);
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      steps_[i].scratch_offset = blocks[graph.buffers.size() + i].offset;
      SCONCE_RETURN_IF_ERROR(bind(graph, graph.nodes[i], blocks, steps_[i]));
    }
    return absl::OkStatus();
  }

  size_t arena_bytes() const override { return arena_->size(); }

  absl::Status run(Context& context, absl::Span<void* const> externals, void* arena,
                   Listener* listener, int& failed_origin) override {
    arena_->point_at(arena);
    for (size_t i = 0; i < externals_.size(); ++i) externals_[i]->point_at(externals[i]);
    for (const Step& step : steps_) {
      if (listener != nullptr) listener->begin_step(step.info);
      absl::Status status;
      if (step.layers == nullptr) {
        status = backend_.run(context, 0, step.launch);
      } else {
        const LayerOperands operands = {
            floats_of(step.tensors[Node::kX]), floats_of(step.tensors[Node::kResidual]),
            floats_of(step.tensors[Node::kGate]), floats_of(step.tensors.back())};
        step.layers->run(context.threads, operands,
                         static_cast<char*>(arena) + step.scratch_offset);
      }
      if (listener != nullptr) listener->end_step();
      if (!status.ok()) {
        failed_origin = step.info.origin;
        return status;
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Step {
    std::unique_ptr<PreparedLayers> layers;
    size_t scratch_offset = 0;
    std::vector<std::byte> parameters;
    std::vector<Tensor> tensors;  // The inputs, then the outputs.
    Launch launch = {};
    StepInfo info = {};
  };

  static float* floats_of(const Tensor& tensor) {
    return tensor.defined()
               ? static_cast<float*>(tensor.storage()->handle()) + tensor.storage_offset()
               : nullptr;
  }

  absl::StatusOr<Tensor> tensor_for(const Graph& graph, const View& view,
                                    const std::vector<ArenaBlock>& blocks) const {
    if (!view.defined()) return Tensor();
    const Recording::Buffer& buffer = graph.buffers[view.buffer];
    const Ref<Storage>& storage = buffer.constant       ? buffer.constant
                                  : buffer.external < 0 ? arena_
                                                        : externals_[buffer.external];
    const auto start = static_cast<int64_t>(blocks[view.buffer].offset / element_size(view.dtype));
    SCONCE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::view_of(storage, view.dtype, view.sizes,
                                                           view.strides, start + view.offset));
    tensor.impl()->encoding = view.encoding;
    return tensor;
  }

  absl::Status bind(const Graph& graph, const Node& node, const std::vector<ArenaBlock>& blocks,
                    Step& step) const {
    for (const std::vector<View>* views : {&node.inputs, &node.outputs}) {
      for (const View& view : *views) {
        SCONCE_ASSIGN_OR_RETURN(step.tensors.emplace_back(), tensor_for(graph, view, blocks));
      }
    }
    if (step.layers != nullptr) {
      step.info = {node.origin, step.layers->name(), flops_of(node.layers)};
      return absl::OkStatus();
    }
    step.parameters = node.parameters;
    const Tensors tensors = step.tensors;
    step.launch = {node.primitive,
                   step.parameters.data(),
                   step.parameters.size(),
                   tensors.first(node.inputs.size()),
                   tensors.last(node.outputs.size()),
                   node.reads_outputs};
    step.info = {node.origin, to_string(node.primitive), prim::count_flops(step.launch)};
    return absl::OkStatus();
  }

  Backend& backend_;
  Ref<Storage> arena_;
  std::vector<Ref<Storage>> externals_;
  std::vector<Step> steps_;
};

void grant_permissions(Graph& graph, bool allows_bfloat16) {
  std::unordered_set<const Storage*> read_as_they_are;
  for (const Node& node : graph.nodes) {
    for (const View& input : node.inputs) {
      if (graph.is_constant(input))
        read_as_they_are.insert(graph.buffers[input.buffer].constant.get());
    }
  }
  for (Node& node : graph.nodes) {
    for (Layer& layer : node.layers) {
      layer.allows_bfloat16 = allows_bfloat16 && has_bfloat16_products();
      layer.may_park_weight = !read_as_they_are.contains(layer.weight.storage().get());
    }
  }
}

Recording recording_of(const Launch& launch) {
  Recording recording;
  const auto view_of = [&recording](const Tensor& x, bool is_output) -> View {
    if (!x.defined()) return {};
    recording.buffers.push_back(
        {x.storage()->size(), is_output ? nullptr : x.storage(), is_output ? 0 : -1});
    return {static_cast<int>(recording.buffers.size() - 1), x.dtype(), to_shape(x.sizes()),
            to_shape(x.strides()), x.storage_offset()};
  };
  const auto* parameters = static_cast<const std::byte*>(launch.parameters);
  Recording::Step step = {launch.primitive, {parameters, parameters + launch.parameters_size}};
  for (const Tensor& input : launch.inputs) step.inputs.push_back(view_of(input, false));
  step.outputs = {view_of(launch.outputs[0], true)};
  recording.steps.push_back(std::move(step));
  return recording;
}

absl::Status run_once(Backend& backend, Context& context, const Graph& graph, void* output) {
  CpuExecutable executable(backend);
  SCONCE_RETURN_IF_ERROR(executable.build(graph, context.threads));
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> arena,
                          Storage::allocate(host_memory(), Device(), executable.arena_bytes()));
  int origin = 0;
  return executable.run(context, {output}, arena->handle(), nullptr, origin);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> compile(Backend& backend, Context& context,
                                                    const Recording& recording) {
  Graph graph(recording);
  // Joining elementwise steps can spell out an activation, so epilogues get a second turn.
  for (const auto pass : {separate_overwrites, remove_unread_results, fold_padding, fuse_attention,
                          put_channels_last, skip_plain_copies, find_layers, fuse_epilogues,
                          fuse_gates, fuse_elementwise, fuse_epilogues, chain_layers}) {
    pass(graph);
  }
  SCONCE_RETURN_IF_ERROR(add_extra_weights(graph, backend));
  grant_permissions(graph, context.allows_bfloat16);
  auto executable = std::make_shared<CpuExecutable>(backend);
  SCONCE_RETURN_IF_ERROR(executable->build(graph, context.threads));
  return executable;
}

std::optional<absl::Status> run_packed(Backend& backend, Context& context, const Launch& launch) {
  Graph graph(recording_of(launch));
  put_channels_last(graph);
  find_layers(graph);
  const auto is_layer = [](const Node& node) { return !node.layers.empty(); };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_layer)) return std::nullopt;
  return run_once(backend, context, graph, launch.outputs[0].storage()->handle());
}

}  // namespace sconce::cpu::plan
