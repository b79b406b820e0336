#include "sconce/runtime/ops/quantized/parked_weights.h"

#include "sconce/devices/prim/strides.h"
#include "sconce/devices/support/host_access.h"

namespace sconce::ops {
namespace {

constexpr int64_t kPanel = prim::PackedWeights::kPanel;
constexpr int64_t kQuad = prim::PackedWeights::kQuad;

class Unpacker final : public StorageSource {
 public:
  Unpacker(const Tensor& weight, const Tensor& packed)
      : sizes_(to_shape(weight.sizes())),
        strides_(to_shape(weight.strides())),
        packed_sizes_(to_shape(packed.sizes())),
        packed_(packed.storage()) {}

  absl::Status read(void* to, size_t bytes) const override {
    const int64_t group_outputs = sizes_[0] / packed_sizes_[0];
    const int64_t taps = product(Ints(sizes_).subspan(2));
    const int64_t quads = packed_sizes_[2] / taps;
    const auto* packed = static_cast<const char*>(packed_->handle());
    for (int64_t output = 0; output < sizes_[0]; ++output) {
      const int64_t column = output % group_outputs;
      const int64_t panel = output / group_outputs * packed_sizes_[1] + column / kPanel;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const char* from =
            packed + ((panel * taps + tap) * quads * kPanel + column % kPanel) * kQuad;
        char* first = static_cast<char*>(to) + output * strides_[0] + offset_of(tap);
        for (int64_t c = 0; c < sizes_[1]; ++c)
          first[c * strides_[1]] = from[c / kQuad * kQuad * kPanel + c % kQuad];
      }
    }
    return absl::OkStatus();
  }

 private:
  int64_t offset_of(int64_t tap) const {
    int64_t offset = 0;
    for (size_t d = sizes_.size(); d-- > 2; tap /= sizes_[d])
      offset += tap % sizes_[d] * strides_[d];
    return offset;
  }

  const Shape sizes_;
  const Shape strides_;
  const Shape packed_sizes_;
  const Ref<Storage> packed_;
};

}  // namespace

void park_behind_packed(const Tensor& weight, int64_t groups, const prim::PackedWeights& packed) {
  Storage& storage = *weight.storage();
  if (!storage.may_be_parked() || storage.size() != static_cast<size_t>(weight.numel()) ||
      !is_dense(weight) || prim::is_depthwise(groups, groups * weight.size(1), weight.size(0))) {
    return;
  }
  const RuntimeScope scope;
  storage.park(make_ref<Unpacker>(weight, packed.values));
}

}  // namespace sconce::ops
