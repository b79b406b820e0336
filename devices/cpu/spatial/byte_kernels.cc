#include "sconce/devices/cpu/spatial/byte_kernels.h"

#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

void filter_lines(const ByteWindows& shared, const ByteSlice* inputs, ByteSlice* outputs,
                  int64_t length) {
  const ByteWindows windows = shared;  // No store can change a copy.
  constexpr hn::CappedTag<int32_t, kByteLines> kSums;
  constexpr hn::Rebind<uint8_t, decltype(kSums)> kBytes;
  constexpr int64_t kWidth = hn::MaxLanes(kSums);
  constexpr int64_t kVectors = kByteLines / kWidth;
  for (int64_t i = 0; i < length; ++i) {
    hn::Vec<decltype(kSums)> sums[kVectors];
    SCONCE_UNROLL for (auto& sum : sums) sum = hn::Set(kSums, (1 << windows.precision) / 2);
    const ByteSlice* input = inputs + windows.first[i];
    const int16_t* weight = windows.weights + i;
    for (int64_t left = windows.count[i]; left > 0; --left, ++input, weight += windows.pitch) {
      const auto factor = hn::Set(kSums, *weight);
      SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
          sums[v] + hn::PromoteTo(kSums, hn::LoadU(kBytes, input->data() + v * kWidth)) * factor;
    }
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(hn::DemoteTo(kBytes, hn::ShiftRightSame(sums[v], windows.precision)), kBytes,
                   outputs[i].data() + v * kWidth);
  }
}

}  // namespace

ByteLineFilter byte_line_filter() { return filter_lines; }

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
