#include "sconce/devices/support/slab.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace sconce {
namespace {

TEST(SlabTest, HoldsThePartsThatItWasSizedFor) {
  const auto slab = std::make_shared<Slab>(Slab::room_for(100) + Slab::room_for(kHugePage));
  const auto small = slab->take(100);
  const auto large = slab->take(kHugePage);
  ASSERT_TRUE(small && large);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(large->data) % 64, 0);
  EXPECT_GE(large->data, static_cast<char*>(small->data) + 100);
  EXPECT_EQ(slab->take(1), nullptr);
}

TEST(SlabTest, APartOutlivesItsNeighboursAndTheirSlab) {
  constexpr size_t kBytes = 1'000'000;
  auto slab = std::make_shared<Slab>(3 * Slab::room_for(kBytes));
  std::unique_ptr<Slab::Part> parts[] = {slab->take(kBytes), slab->take(kBytes),
                                         slab->take(kBytes)};
  for (const auto& part : parts) std::memset(part->data, 7, kBytes);
  slab->seal();
  slab = nullptr;
  parts[0] = nullptr;
  parts[2] = nullptr;
  const auto* bytes = static_cast<const char*>(parts[1]->data);
  EXPECT_EQ(std::count(bytes, bytes + kBytes, 7), kBytes);
}

TEST(SlabTest, HasNoRoomIfTheSystemHasNone) {
  EXPECT_EQ(std::make_shared<Slab>(size_t{1} << 60)->take(1), nullptr);
}

}  // namespace
}  // namespace sconce
