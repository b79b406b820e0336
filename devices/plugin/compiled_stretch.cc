#include "sconce/devices/plugin/compiled_stretch.h"

#include <deque>

#include "sconce/devices/plan/passes.h"
#include "sconce/devices/plugin/call.h"
#include "sconce/devices/plugin/operation.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::plugin {
namespace {

class CompiledStretch final : public Executable {
 public:
  CompiledStretch(const SconcePlugin& plugin, plan::Graph graph, void* compiled, double flops)
      : plugin_(plugin),
        index_(graph.device.index()),
        buffers_(std::move(graph.buffers)),
        compiled_(compiled),
        info_{graph.nodes.front().origin, "compiled stretch", flops} {}
  ~CompiledStretch() override { plugin_.release_compiled(index_, compiled_); }

  size_t arena_bytes() const override { return 0; }

  absl::Status run(Context& context, absl::Span<void* const> externals, void* arena,
                   Listener* listener, int& failed_origin) override {
    failed_origin = info_.origin;
    if (is_interrupted()) return Interruption::current()->status();
    if (listener != nullptr) listener->begin_step(info_);
    absl::Status status = call(plugin_, plugin_.run_compiled, index_, compiled_, externals.data());
    if (listener != nullptr) listener->end_step();
    return status;
  }

 private:
  const SconcePlugin& plugin_;
  const int index_;
  const std::vector<Recording::Buffer> buffers_;  // They keep the constants alive.
  void* const compiled_;
  const StepInfo info_;
};

SconceBuffer describe(const Recording::Buffer& buffer) {
  const SconceBufferRole role = buffer.constant         ? SCONCE_BUFFER_CONSTANT
                                : buffer.is_temporary() ? SCONCE_BUFFER_TEMPORARY
                                                        : SCONCE_BUFFER_EXTERNAL;
  return {sizeof(SconceBuffer), role, buffer.external, buffer.bytes,
          buffer.constant ? buffer.constant->handle() : nullptr};
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> compile_stretch(const SconcePlugin& plugin,
                                                            DeviceMemory& memory,
                                                            const Recording& recording) {
  plan::Graph graph(recording);
  plan::separate_overwrites(graph);
  plan::remove_unread_results(graph);
  if (graph.nodes.empty()) return nullptr;

  std::deque<SconceBuffer> buffers;
  std::vector<const SconceBuffer*> buffer_list;
  std::vector<Ref<Storage>> windows;  // Their handles are the descriptions.
  for (const Recording::Buffer& buffer : graph.buffers) {
    buffer_list.push_back(&buffers.emplace_back(describe(buffer)));
    windows.push_back(Storage::window(memory, graph.device, buffer.bytes));
    windows.back()->point_at(&buffers.back());
  }
  std::deque<std::vector<Tensor>> operands;
  const auto tensors_for = [&](const std::vector<plan::View>& views) -> absl::StatusOr<Tensors> {
    std::vector<Tensor>& tensors = operands.emplace_back();
    for (const plan::View& view : views) {
      SCONCE_ASSIGN_OR_RETURN(tensors.emplace_back(),
                              view.defined() ? view.in(windows[view.buffer]) : Tensor());
    }
    return Tensors(tensors);
  };
  std::deque<Operation> operations;
  std::vector<const SconceOperation*> operation_list;
  double flops = 0;
  for (const plan::Node& node : graph.nodes) {
    SCONCE_ASSIGN_OR_RETURN(const Tensors inputs, tensors_for(node.inputs));
    SCONCE_ASSIGN_OR_RETURN(const Tensors outputs, tensors_for(node.outputs));
    const Launch launch = node.launch(inputs, outputs);
    operation_list.push_back(operations.emplace_back(launch, plugin.minor_version).get());
    flops += prim::count_flops(launch);
  }

  const SconceStretch stretch = {sizeof(SconceStretch), static_cast<int32_t>(buffer_list.size()),
                                 static_cast<int32_t>(operation_list.size()), buffer_list.data(),
                                 operation_list.data()};
  void* compiled = nullptr;
  SCONCE_RETURN_IF_ERROR(call(plugin, plugin.compile, graph.device.index(), &stretch, &compiled));
  if (compiled == nullptr) return nullptr;
  return std::make_shared<CompiledStretch>(plugin, std::move(graph), compiled, flops);
}

}  // namespace sconce::plugin
