#include <algorithm>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/prim/index.h"

namespace sconce::cpu {
namespace {

// Writes the coordinates of the first `rows` true elements, of which there are at least as many.
void list_coordinates(const Tensor& mask, int64_t rows, const Tensor& coordinates) {
  const int64_t last = mask.dim() - 1;
  const int64_t width = mask.size(last);
  const int64_t row_stride = coordinates.stride(0);
  const int64_t column_stride = coordinates.stride(1);
  int64_t* row = coordinates.data<int64_t>();
  int64_t position[kMaxRank] = {};
  for (const auto* line = static_cast<const uint8_t*>(mask.raw_data()); rows > 0; line += width) {
    // Each element is written to the next row, which only a true one keeps: masks defeat branch
    // prediction.
    int64_t found = 0;
    for (int64_t i = 0; i < width && found < rows; ++i) {
      row[found * row_stride + last * column_stride] = i;
      found += line[i] != 0 ? 1 : 0;
    }
    for (int64_t d = 0; d < last; ++d) {
      for (int64_t i = 0; i < found; ++i) row[i * row_stride + d * column_stride] = position[d];
    }
    row += found * row_stride;
    rows -= found;
    for (int64_t d = last - 1; d >= 0 && ++position[d] == mask.size(d); --d) position[d] = 0;
  }
}

void pad_coordinates(const Tensor& coordinates, int64_t first_row, int64_t padding) {
  int64_t* data = coordinates.data<int64_t>();
  for (int64_t row = first_row; row < coordinates.size(0); ++row) {
    for (int64_t d = 0; d < coordinates.size(1); ++d) {
      data[row * coordinates.stride(0) + d * coordinates.stride(1)] = padding;
    }
  }
}

}  // namespace

absl::Status run_compact(Context& context, const Launch& launch) {
  const Tensor& mask = launch.inputs[0];
  const Tensor& coordinates = launch.outputs[1];
  const auto* flags = static_cast<const uint8_t*>(mask.raw_data());
  const int64_t count = mask.numel() - std::count(flags, flags + mask.numel(), 0);
  *launch.outputs[0].data<int64_t>() = count;
  if (coordinates.defined() && coordinates.numel() > 0) {
    list_coordinates(mask, std::min(count, coordinates.size(0)), coordinates);
    pad_coordinates(coordinates, count, launch.as<prim::Compact>()->padding);
  }
  return absl::OkStatus();
}

}  // namespace sconce::cpu
