// The copy, fill and sequence kernels.
#include "sconce/devices/prim/copy.h"

#include <algorithm>
#include <cstring>

#include "sconce/devices/cpu/elementwise/convert.h"
#include "sconce/devices/cpu/elementwise/generate.h"
#include "sconce/devices/cpu/elementwise/tile_loop.h"
#include "sconce/devices/cpu/kernels.h"

namespace sconce::cpu {
namespace {

constexpr int64_t kTileCapacity = 4096;
constexpr int64_t kGrain = 16384;

}  // namespace

absl::Status run_copy(Context& context, const Launch& launch) {
  const DType from = launch.inputs[0].dtype();
  const DType to = launch.outputs[0].dtype();
  const auto copy_tile = [&](const Tile* tiles, TileSize size) {
    convert(from, tiles[1], to, tiles[0], size);
  };
  TileLoop(launch.outputs[0], launch.inputs).run(context.threads, kTileCapacity, kGrain, copy_tile);
  return absl::OkStatus();
}

absl::Status run_fill(Context& context, const Launch& launch) {
  const DType dtype = launch.outputs[0].dtype();
  const size_t bytes = element_size(dtype);
  alignas(double) uint8_t element[2 * sizeof(double)] = {};
  launch.as<prim::Fill>()->value.store(dtype, element);
  const bool repeats_one_byte = std::equal(element + 1, element + bytes, element);
  const auto fill_tile = [&](const Tile* tiles, TileSize size) {
    if (repeats_one_byte && size.rows * size.planes == 1 && tiles[0].column_step == 1) {
      std::memset(tiles[0].data, element[0], size.columns * bytes);
    } else {
      convert(dtype, {element, 0, 0}, dtype, tiles[0], size);
    }
  };
  TileLoop(launch.outputs[0], {}).run(context.threads, kTileCapacity, kGrain, fill_tile);
  return absl::OkStatus();
}

absl::Status run_sequence(Context& context, const Launch& launch) {
  const Scalar start = launch.as<prim::Sequence>()->start;
  const Scalar step = launch.as<prim::Sequence>()->step;
  const Tensor& output = launch.outputs[0];
  if (start.is_int() && step.is_int()) {
    generate(context.threads, output, [=](uint64_t i) -> int64_t {
      return static_cast<int64_t>(start.to_int() + i * step.to_int());
    });
  } else {
    generate(context.threads, output, [=](int64_t i) {
      return start.to_double() + static_cast<double>(i) * step.to_double();
    });
  }
  return absl::OkStatus();
}

}  // namespace sconce::cpu
