#include "sconce/devices/gpu/tiles.h"

#include <algorithm>

#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

constexpr int64_t kThreadsAcross = 16;  // A tile's side is this many times a thread's reach.
constexpr int64_t kSmallReach = 4;
constexpr int64_t kLargeReach = 8;
constexpr int64_t kDepth = 16;  // Terms that a group fetches at a time.
constexpr int64_t kLeastSlice = 128;
constexpr int64_t kMostSlices = 32;     // One group adds them up.
constexpr int64_t kGroupsToFill = 256;  // Few fit on a processor, for their registers.

static_assert(kGroupsToFill * sizeof(uint32_t) <= Gpu::kZeroedBytes,
              "each sliced tile has a counter");

absl::Status run_with_reach(Gpu& gpu, Call call, DType dtype, int64_t reach, int64_t tiles,
                            int64_t k) {
  const int64_t wanted =
      std::clamp<int64_t>(std::min(kGroupsToFill / tiles, k / kLeastSlice), 1, kMostSlices);
  const int64_t slice = divide_up(divide_up(k, wanted), kDepth) * kDepth;
  const int64_t slices = divide_up(k, slice);
  const bool joins_apart = slices > 1 && gpu.traits().dialect != Dialect::kCuda;
  Tensor partial;
  if (slices > 1) {
    SCONCE_ASSIGN_OR_RETURN(
        partial, gpu.scratch({tiles, slices, reach * reach, kGroupSize}, working_dtype(dtype)));
  }
  SCONCE_ASSIGN_OR_RETURN(const Address arrivals, gpu.arrival_counters());
  call.define("REACH", reach)
      .buffer("partial", partial)
      .buffer("arrivals", arrivals)
      .index("slice", slice)
      .index("slices", slices);
  if (joins_apart)
    SCONCE_RETURN_IF_ERROR(Call(call).index("only_joins", 0).run_groups(tiles * slices));
  return call.index("only_joins", joins_apart).run_groups(joins_apart ? tiles : tiles * slices);
}

}  // namespace

absl::Status run_tiles(Gpu& gpu, const Call& call, DType dtype, int64_t matrices, int64_t m,
                       int64_t n, int64_t k) {
  const auto tiles = [&](int64_t reach) {
    return matrices * divide_up(m, reach * kThreadsAcross) * divide_up(n, reach * kThreadsAcross);
  };
  const auto run = [&](int64_t reach) {
    return run_with_reach(
        gpu, Call(call).index("matrices", matrices).index("m", m).index("n", n).index("k", k),
        dtype, reach, tiles(reach), k);
  };
  if (working_dtype(dtype) == DType::kFloat32 && std::min(m, n) > 6 * kThreadsAcross &&
      tiles(kLargeReach) >= gpu.tuning().large_tiles_from) {
    absl::Status status = run(kLargeReach);
    if (!absl::IsFailedPrecondition(status))
      return status;  // Else the device has too few registers.
  }
  return run(kSmallReach);
}

}  // namespace sconce::gpu
