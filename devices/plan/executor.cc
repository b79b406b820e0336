#include "sconce/devices/plan/executor.h"

#include <algorithm>

#include "sconce/devices/plan/arena.h"
#include "sconce/devices/plan/passes.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::plan {
namespace {

// Its tensors are made once, over windows that each run points at its own memory.
class Executor final : public Executable {
 public:
  Executor(Backend& backend, Device device) : backend_(backend), device_(device) {}

  absl::Status build(Context& context, const Graph& graph) {
    // One block for each buffer, and then one for the scratch memory of each step.
    std::vector<ArenaBlock> blocks = find_lifetimes(graph);
    steps_.resize(graph.nodes.size());
    for (int i = 0; i < std::ssize(steps_); ++i) {
      std::unique_ptr<Kernel>& kernel = steps_[i].kernel;
      if (const Fusion* fusion = graph.nodes[i].fusion.get()) {
        SCONCE_ASSIGN_OR_RETURN(kernel, fusion->prepare(context));
      }
      blocks.push_back({kernel == nullptr ? 0 : kernel->scratch_bytes(), i, i});
    }
    arena_ = Storage::window(backend_, device_, lay_out(blocks));
    std::vector<Ref<Storage>> storages;
    storages.reserve(graph.buffers.size());
    for (const Recording::Buffer& buffer : graph.buffers) {
      storages.push_back(buffer.is_temporary() ? arena_ : buffer.constant);
      if (buffer.external < 0) continue;
      storages.back() = Storage::window(backend_, device_, buffer.bytes);
      externals_.emplace_back(buffer.external, storages.back());
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      steps_[i].scratch_offset = blocks[graph.buffers.size() + i].offset;
      SCONCE_RETURN_IF_ERROR(bind(graph.nodes[i], storages, blocks, steps_[i]));
    }
    return absl::OkStatus();
  }

  bool is_supported() const {
    return std::all_of(steps_.begin(), steps_.end(), [this](const Step& step) {
      return step.kernel != nullptr || backend_.supports(step.launch);
    });
  }

  size_t arena_bytes() const override { return arena_->size(); }

  double flops() const override {
    double total = 0;
    for (const Step& step : steps_) total += step.info.flops;
    return total;
  }

  absl::Status run(Context& context, absl::Span<void* const> externals, void* arena,
                   Listener* listener, int& failed_origin) override {
    arena_->point_at(arena);
    for (const auto& [index, window] : externals_) window->point_at(externals[index]);
    Interruption* const interruption = Interruption::current();
    for (const Step& step : steps_) {
      failed_origin = step.info.origin;
      if (interruption != nullptr) SCONCE_RETURN_IF_ERROR(interruption->poll());
      if (listener != nullptr) listener->begin_step(step.info);
      absl::Status status;
      if (step.kernel == nullptr) {
        status = backend_.run(context, std::max(device_.index(), 0), step.launch);
      } else {
        status = step.kernel->run(context, step.launch.inputs, step.launch.outputs,
                                  static_cast<char*>(arena) + step.scratch_offset);
        if (interruption != nullptr) status.Update(interruption->status());
      }
      if (listener != nullptr) listener->end_step();
      SCONCE_RETURN_IF_ERROR(std::move(status));
    }
    return absl::OkStatus();
  }

 private:
  struct Step {
    std::unique_ptr<Kernel> kernel;
    size_t scratch_offset = 0;
    std::vector<std::byte> parameters;
    std::vector<Tensor> tensors;  // The inputs, then the outputs.
    Launch launch = {};
    StepInfo info = {};
  };

  static absl::Status bind(const Node& node, const std::vector<Ref<Storage>>& storages,
                           const std::vector<ArenaBlock>& blocks, Step& step) {
    step.tensors.reserve(node.inputs.size() + node.outputs.size());
    for (const std::vector<View>* views : {&node.inputs, &node.outputs}) {
      for (const View& view : *views) {
        Tensor& tensor = step.tensors.emplace_back();
        if (!view.defined()) continue;
        SCONCE_ASSIGN_OR_RETURN(tensor, view.in(storages[view.buffer], blocks[view.buffer].offset));
      }
    }
    const Tensors tensors = step.tensors;
    step.parameters = node.parameters;
    step.launch = node.launch(tensors.first(node.inputs.size()), tensors.last(node.outputs.size()));
    step.launch.parameters = step.parameters.data();
    step.info =
        step.kernel != nullptr
            ? StepInfo{node.origin, step.kernel->name(), step.kernel->flops()}
            : StepInfo{node.origin, to_string(node.primitive), prim::count_flops(step.launch)};
    return absl::OkStatus();
  }

  Backend& backend_;
  const Device device_;
  Ref<Storage> arena_;
  std::vector<std::pair<int, Ref<Storage>>> externals_;
  std::vector<Step> steps_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> make_executable(Backend& backend, Context& context,
                                                            const Graph& graph) {
  auto executor = std::make_shared<Executor>(backend, graph.device);
  SCONCE_RETURN_IF_ERROR(executor->build(context, graph));
  return executor->is_supported() ? executor : nullptr;
}

absl::StatusOr<std::shared_ptr<Executable>> compile_for(Backend& backend, Context& context,
                                                        const Recording& recording) {
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<Executable> own, backend.compile(context, recording));
  if (own != nullptr) return own;
  Graph graph(recording);
  for (const auto pass :
       {separate_overwrites, remove_unread_results, skip_plain_copies, fuse_elementwise})
    pass(graph);
  return make_executable(backend, context, graph);
}

}  // namespace sconce::plan
