// Layers in bfloat16. Two channels share a float, which makes an ordinary layer of half as many.
#include "sconce/devices/cpu/prepared/algorithms.h"
#include "sconce/devices/platform/cpu.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace prepared {
namespace {

class AfterRounding final : public PreparedLayers {
 public:
  AfterRounding(const Machine& machine, int64_t pairs, std::unique_ptr<PreparedLayers> inner)
      : kernels_(machine.rows), pairs_(pairs), inner_(std::move(inner)) {}

  std::string_view name() const override { return "bfloat16"; }
  size_t scratch_bytes() const override {
    return round_up(pairs_, kLineFloats) * sizeof(float) + inner_->scratch_bytes();
  }

  void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const override {
    constexpr int64_t kLeastPairsPerTask = 1 << 13;
    auto* rounded = static_cast<float*>(scratch);
    parallel_for(pool, pairs_, kLeastPairsPerTask, [&](int64_t begin, int64_t end) {
      kernels_.round_to_pairs(operands.x + 2 * begin, end - begin, rounded + begin);
    });
    LayerOperands paired = operands;
    paired.x = rounded;
    inner_->run(pool, paired, rounded + round_up(pairs_, kLineFloats));
  }

 private:
  const RowKernels kernels_;
  const int64_t pairs_;
  const std::unique_ptr<PreparedLayers> inner_;
};

}  // namespace

bool suits_bfloat16(const Machine& machine, const Layer& layer) {
  const auto [batch, height, width, channel] = layer.x_strides;
  const int64_t line = layer.width.inputs * layer.in_channels;
  const bool is_dense = channel == 1 && (layer.width.inputs == 1 || width == layer.in_channels) &&
                        (layer.height.inputs == 1 || height == line) &&
                        (layer.batch == 1 || batch == line * layer.height.inputs);
  return layer.allows_bfloat16 && layer.weight.dtype() == DType::kFloat32 &&
         machine.products.multiply_pairs != nullptr && is_dense && !layer.is_gated &&
         layer.groups == 1 && layer.in_channels % 2 == 0 && layer.in_channels >= 2 * kLineFloats;
}

Prepared prepare_paired(const Machine& machine, const Layer& layer, ThreadPool* pool) {
  Machine paired = machine;
  paired.is_paired = true;
  paired.products.multiply = machine.products.multiply_pairs;
  Layer halved = layer;
  halved.in_channels /= 2;
  const auto [batch, height, width, channel] = layer.x_strides;
  halved.x_strides = {batch / 2, height / 2, width / 2, 1};
  return prepare_direct(paired, halved, pool);
}

Prepared prepare_bfloat16(const Machine& machine, const Layer& layer, ThreadPool* pool) {
  SCONCE_ASSIGN_OR_RETURN(std::unique_ptr<PreparedLayers> inner,
                          prepare_paired(machine, layer, pool));
  const int64_t pixels = layer.batch * layer.height.inputs * layer.width.inputs;
  return std::make_unique<AfterRounding>(machine, pixels * layer.in_channels / 2, std::move(inner));
}

}  // namespace prepared

bool has_bfloat16_products() {
  if (active_isa() == Isa::kAvx512) return platform::cpu_features().avx512_bfloat16;
  if (active_isa() == Isa::kNeon) return platform::cpu_features().neon_bfloat16;
  // Portable kernels that were chosen over better ones emulate it, so its error shows on any CPU.
  return active_isa() == Isa::kPortable && (is_available(Isa::kAvx2) || is_available(Isa::kNeon));
}

bool takes_bfloat16_x(DType weight, int64_t group_channels) {
  return weight == DType::kBFloat16 && group_channels % 2 == 0 && has_bfloat16_products();
}

}  // namespace sconce::cpu
