#include "sconce/devices/cpu/plan/layer_chain.h"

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

float* floats_of(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  return reinterpret_cast<float*>(static_cast<char*>(tensor.storage()->handle()) +
                                  tensor.storage_offset() * element_size(tensor.dtype()));
}

class LayerKernel final : public sconce::plan::Kernel {
 public:
  LayerKernel(std::unique_ptr<PreparedLayers> layers, double flops)
      : layers_(std::move(layers)), flops_(flops) {}

  std::string_view name() const override { return layers_->name(); }
  double flops() const override { return flops_; }
  size_t scratch_bytes() const override { return layers_->scratch_bytes(); }

  absl::Status run(Context& context, Tensors inputs, Tensors outputs,
                   void* scratch) const override {
    layers_->run(context.threads,
                 {floats_of(inputs[LayerChain::kX]), floats_of(inputs[LayerChain::kResidual]),
                  floats_of(inputs[LayerChain::kGate]), floats_of(outputs[0])},
                 scratch);
    return absl::OkStatus();
  }

 private:
  const std::unique_ptr<PreparedLayers> layers_;
  const double flops_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<sconce::plan::Kernel>> LayerChain::prepare(Context& context) const {
  SCONCE_ASSIGN_OR_RETURN(std::unique_ptr<PreparedLayers> prepared,
                          prepare_layers(layers, context.threads));
  return std::make_unique<LayerKernel>(std::move(prepared), flops_of(layers));
}

}  // namespace sconce::cpu::plan
