#include "sconce/runtime/ops/quantized/parked_weights.h"

#include <random>

#include "gtest/gtest.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/support/host_access.h"

namespace sconce::ops {
namespace {

// Whether a weight of that layout was parked. Either way it must read as it did.
bool is_parked_whole(Ints sizes, Ints strides, int64_t groups, int64_t spare_bytes = 0) {
  std::vector<int8_t> bytes(product(sizes) + spare_bytes);
  std::minstd_rand random;
  for (int8_t& byte : bytes) byte = static_cast<int8_t>(random());
  const Ref<Storage> storage =
      Storage::wrap(bytes.data(), bytes.size())->deferred_copy(Device::cpu());
  EXPECT_TRUE(storage->place(host_memory(), Device::cpu()).ok());
  {
    const RuntimeScope scope;
    Context context;
    const Tensor weight = *Tensor::view_of(storage, DType::kInt8, sizes, strides, 0);
    const prim::IntegerWeights layer = {
        .values = weight, .scales = *Tensor::full({1}, 0.5), .groups = groups};
    park_behind_packed(weight, groups, *prim::pack_weights(context, layer));
  }
  const bool was_parked = storage->is_parked();
  const auto* restored = static_cast<const int8_t*>(storage->handle());
  EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), restored));
  return was_parked;
}

TEST(ParkedWeights, ComeBackInEveryLayout) {
  EXPECT_TRUE(is_parked_whole({509, 523}, {523, 1}, 1));
  EXPECT_TRUE(is_parked_whole({509, 523}, {1, 509}, 1));
  for (const Shape& sizes : {Shape{222, 199, 2, 3}, Shape{150, 77, 2, 3, 4}}) {
    for (const int64_t groups : {1, 3}) {
      EXPECT_TRUE(is_parked_whole(sizes, contiguous_strides(sizes), groups));
      EXPECT_TRUE(is_parked_whole(sizes, channels_last_strides(sizes), groups));
    }
  }
}

TEST(ParkedWeights, StayIfThePackedFormLacksSomething) {
  EXPECT_FALSE(is_parked_whole({509, 523}, {523, 1}, 1, 1));
  EXPECT_FALSE(is_parked_whole({509, 523}, {0, 1}, 1));
  EXPECT_FALSE(is_parked_whole({6000, 1, 7, 7}, {49, 49, 7, 1}, 6000));
}

}  // namespace
}  // namespace sconce::ops
