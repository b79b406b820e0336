#include <algorithm>
#include <cmath>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/spatial/filters.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::GridSample;
using Filter = GridSample::Filter;
using Padding = GridSample::Padding;

// Points whose taps are worked out together, and then applied to one channel after another.
constexpr int64_t kBlock = 32;

// The input elements that make up one point: 4 x 4 at most.
template <typename T>
struct Taps {
  int count = 0;
  int64_t offsets[16];
  T weights[16];

  void add(int64_t offset, T weight) {
    offsets[count] = offset;
    weights[count++] = weight;
  }
};

template <typename T>
T reflect(T position, T low, T span) {
  if (span <= 0) return 0;
  const T folded = std::fmod(std::abs(position - low), 2 * span);
  return low + (folded <= span ? folded : 2 * span - folded);
}

// Brings a position into an axis of `size` elements, unless the padding is zeros.
template <typename T>
T pad(T position, T size, const GridSample& sample) {
  if (sample.padding == Padding::kZeros) return position;
  if (sample.padding == Padding::kReflection) {
    position =
        sample.align_corners ? reflect<T>(position, 0, size - 1) : reflect<T>(position, -0.5, size);
  }
  return position > 0 ? std::min(position, size - 1) : 0;
}

template <typename T>
T centre_of(T coordinate, T size, const GridSample& sample) {
  return sample.align_corners ? (coordinate + 1) * ((size - 1) / 2)
                              : (coordinate + 1) * (size / 2) - T{0.5};
}

template <typename T>
void find_axis_taps(T coordinate, int64_t length, int64_t stride, const GridSample& sample,
                    Taps<T>& taps) {
  const auto size = static_cast<T>(length);
  const auto add = [&](T position, T weight) {
    const int64_t index = truncate_to_int(position);
    if (index >= 0 && index < length) taps.add(index * stride, weight);
  };
  T centre = centre_of(coordinate, size, sample);
  if (sample.filter != Filter::kCubic) centre = pad(centre, size, sample);
  const T below = std::floor(centre);
  const T fraction = centre - below;
  if (sample.filter == Filter::kNearest) {
    add(std::nearbyint(centre), 1);
  } else if (std::isnan(fraction)) {
    taps.add(0, fraction);
  } else if (sample.filter == Filter::kLinear) {
    add(below, 1 - fraction);
    add(below + 1, fraction);
  } else {
    for (const T tap : {-1, 0, 1, 2}) {
      add(pad(below + tap, size, sample), cubic_weight(fraction - tap));
    }
  }
}

template <typename T>
void find_taps(const T* point, Ints sizes, Ints strides, const GridSample& sample, Taps<T>& taps) {
  const size_t last = sizes.size() - 1;
  taps.count = 0;
  find_axis_taps(point[0], sizes[last], strides[last], sample, taps);
  for (size_t axis = 1; axis <= last; ++axis) {
    Taps<T> along;
    find_axis_taps(point[axis], sizes[last - axis], strides[last - axis], sample, along);
    // From the back, so that the taps so far are overwritten last.
    for (int j = along.count - 1; j >= 0; --j) {
      for (int i = 0; i < taps.count; ++i) {
        taps.offsets[j * taps.count + i] = taps.offsets[i] + along.offsets[j];
        taps.weights[j * taps.count + i] = taps.weights[i] * along.weights[j];
      }
    }
    taps.count *= along.count;
  }
}

// The short way for a bilinear point whose four neighbours are all inside, as most are.
template <typename T>
bool find_inner_taps(const T* point, Ints sizes, Ints strides, const GridSample& sample,
                     Taps<T>& taps) {
  if (sizes.size() != 2 || sample.filter != Filter::kLinear) return false;
  const T x = centre_of(point[0], static_cast<T>(sizes[1]), sample);
  const T y = centre_of(point[1], static_cast<T>(sizes[0]), sample);
  if (!(x >= 0 && y >= 0 && x < 0x1p31 && y < 0x1p31)) return false;
  const auto column = static_cast<int64_t>(x);
  const auto row = static_cast<int64_t>(y);
  if (column + 1 >= sizes[1] || row + 1 >= sizes[0]) return false;
  const T right = x - static_cast<T>(column);
  const T down = y - static_cast<T>(row);
  const int64_t corner = row * strides[0] + column * strides[1];
  taps.count = 0;
  taps.add(corner, (1 - right) * (1 - down));
  taps.add(corner + strides[1], right * (1 - down));
  taps.add(corner + strides[0], (1 - right) * down);
  taps.add(corner + strides[0] + strides[1], right * down);
  return true;
}

template <typename T>
void apply_taps(const Taps<T>* taps, int64_t points, const T* channel, T* to) {
  for (int64_t p = 0; p < points; ++p) {
    const auto term = [&](int k) { return channel[taps[p].offsets[k]] * taps[p].weights[k]; };
    if (taps[p].count == 4) {
      to[p] = term(0) + term(1) + term(2) + term(3);
      continue;
    }
    T sum = 0;
    for (int k = 0; k < taps[p].count; ++k) sum += term(k);
    to[p] = sum;
  }
}

template <typename T>
void sample_points(Context& context, const GridSample& sample, const Tensor& image,
                   const Tensor& grid, const Tensor& output) {
  const int64_t channels = image.size(1);
  const int64_t rank = grid.size(-1);
  const int64_t points = product(output.sizes().subspan(2));
  const int64_t blocks = (points + kBlock - 1) / kBlock;
  const auto sample_blocks = [&](int64_t begin, int64_t end) {
    const Ints sizes = image.sizes().subspan(2);
    const Ints strides = image.strides().subspan(2);
    Taps<T> taps[kBlock];
    for (int64_t block = begin; block < end; ++block) {
      const int64_t batch = block / blocks;
      const int64_t first = block % blocks * kBlock;
      const int64_t count = std::min(kBlock, points - first);
      const T* coordinates = grid.data<T>() + (batch * points + first) * rank;
      for (int64_t p = 0; p < count; ++p) {
        if (find_inner_taps(coordinates + p * rank, sizes, strides, sample, taps[p])) continue;
        find_taps(coordinates + p * rank, sizes, strides, sample, taps[p]);
      }
      const T* from = image.data<T>() + batch * image.stride(0);
      T* to = output.data<T>() + batch * channels * points + first;
      for (int64_t c = 0; c < channels; ++c) {
        apply_taps(taps, count, from + c * image.stride(1), to + c * points);
      }
    }
  };
  constexpr int64_t kBlockChannelsPerTask = 128;
  parallel_for(context.threads, image.size(0) * blocks, kBlockChannelsPerTask / channels + 1,
               sample_blocks);
}

}  // namespace

absl::Status run_grid_sample(Context& context, const Launch& launch) {
  const Tensor& output = launch.outputs[0];
  const DType dtype = output.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  SCONCE_ASSIGN_OR_RETURN(const Tensor image, prim::to_dtype(context, launch.inputs[0], dtype));
  SCONCE_ASSIGN_OR_RETURN(Tensor grid, prim::to_dtype(context, launch.inputs[1], dtype));
  SCONCE_ASSIGN_OR_RETURN(grid, prim::contiguous(context, grid));
  Tensor result = output;
  if (output.dtype() != dtype) {
    SCONCE_ASSIGN_OR_RETURN(result, prim::empty(context, output.sizes(), dtype, output.device()));
  }
  const auto sample = dtype == DType::kFloat64 ? sample_points<double> : sample_points<float>;
  sample(context, *launch.as<GridSample>(), image, grid, result);
  return result.is_same(output) ? absl::OkStatus() : prim::copy(context, output, result);
}

}  // namespace sconce::cpu
