#include "sconce/devices/cpu/dense/folding.h"

#include <algorithm>
#include <vector>

#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu {
namespace {

// Input positions go in chunks, whose terms stay in the cache until they are folded.
constexpr int64_t kTermsPerChunk = 256 << 10;
constexpr int64_t kLeastPositions = 192;
constexpr int64_t kLeastTermsPerThread = 8 << 10;

// Successive terms of one filter, and the outputs, a stride apart, that they belong to.
struct Run {
  int64_t term;
  int64_t output;
  int64_t count;
};

// The offset of the output that `tap` joins to `position`, or -1 if there is none.
int64_t output_offset(const WindowAxis& axis, int64_t position, int64_t tap) {
  const int64_t output = position * axis.stride + tap * axis.dilation - axis.padding;
  return output >= 0 && output < axis.outputs ? output * axis.output_step : -1;
}

// Adds the runs for inputs [begin, end) of a line, whose terms for tap t start at term + t * pitch.
void list_line(const WindowAxis& axis, int64_t begin, int64_t end, int64_t term, int64_t pitch,
               int64_t output, std::vector<Run>& runs) {
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    const int64_t origin = tap * axis.dilation - axis.padding;
    const int64_t first = std::max(begin, divide_up(std::max<int64_t>(-origin, 0), axis.stride));
    const int64_t last =
        std::min(end, divide_up(std::max<int64_t>(axis.outputs - origin, 0), axis.stride));
    if (first >= last) continue;
    runs.push_back(
        {term + tap * pitch + first - begin, output + origin + first * axis.stride, last - first});
  }
}

// For input positions [begin, end), whose terms are a matrix with a row for each tap.
void list_runs(const WindowAxes& axes, int64_t begin, int64_t end, int64_t pitch,
               std::vector<Run>& runs) {
  const auto& [depth, height, width] = axes;
  runs.clear();
  for (int64_t line = begin / width.inputs; line * width.inputs < end; ++line) {
    const int64_t start = line * width.inputs;
    const int64_t first = std::max(begin, start);
    for (int64_t tap = 0; tap < depth.taps * height.taps; ++tap) {
      const int64_t z = output_offset(depth, line / height.inputs, tap / height.taps);
      const int64_t y = output_offset(height, line % height.inputs, tap % height.taps);
      if (z < 0 || y < 0) continue;
      list_line(width, first - start, std::min(end - start, width.inputs),
                tap * width.taps * pitch + first - begin, pitch, z + y, runs);
    }
  }
}

template <typename T>
void fold(const std::vector<Run>& runs, const T* terms, T* outputs, int64_t stride) {
  for (const Run& run : runs) {
    const T* from = terms + run.term;
    T* to = outputs + run.output;
    _Pragma("GCC unroll 4") for (int64_t i = run.count; i > 0; --i, to += stride)* to += *from++;
  }
}

int64_t count_positions(const WindowAxes& axes) {
  return axes[0].inputs * axes[1].inputs * axes[2].inputs;
}

}  // namespace

// Each term is the sum over a group's channels, which must be many to repay folding it. Without a
// stride there is only one phase, which costs no more than rearranging the weight.
bool suits_folding(const Windows& windows) {
  constexpr int64_t kLeastChannels = 16;
  const WindowAxes& axes = windows.axes;
  const bool has_stride = axes[0].stride > 1 || axes[1].stride > 1 || axes[2].stride > 1;
  return windows.channels() >= kLeastChannels &&
         (has_stride || count_positions(axes) < 4 * windows.channels());
}

template <typename T>
absl::Status add_by_folding(ThreadPool* pool, const Windows& windows) {
  const int64_t positions = count_positions(windows.axes);
  const int64_t taps = windows.taps();
  const int64_t rows = windows.filters() * taps;
  const int64_t channels = windows.channels();
  const int64_t lanes = active_product_kernels<T>().lanes;
  const int64_t chunks = divide_up(positions, std::max(kTermsPerChunk / rows, kLeastPositions));
  const int64_t chunk = round_up(divide_up(positions, chunks), lanes);
  const int64_t pitch = chunk | lanes;  // An odd number of vectors spreads rows over the cache.
  SCONCE_ASSIGN_OR_RETURN(const int64_t bytes, count_elements({rows, pitch, sizeof(T)}));
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes));
  const Matrix<T> terms = {scratch.slice<T>(), pitch};

  const Matrix<const T> x = {elements_of<const T>(windows.x), positions};
  const Matrix<T> y = {elements_of<T>(windows.y), product(windows.y.sizes().subspan(2))};
  const Matrix<const T> weight = {elements_of<const T>(windows.weight), rows};
  std::vector<Run> runs;
  for (int64_t begin = 0; begin < positions; begin += chunk) {
    const int64_t count = std::min(chunk, positions - begin);
    list_runs(windows.axes, begin, begin + count, pitch, runs);
    for (int64_t index = 0; index < windows.count(); ++index) {
      if (is_interrupted()) return absl::OkStatus();
      const Product<T> product = {rows,
                                  count,
                                  channels,
                                  weight.from(index % windows.groups * channels, 0).transposed(),
                                  x.from(index * channels, begin),
                                  zero_matrix<T>(),
                                  terms};
      SCONCE_RETURN_IF_ERROR(multiply(pool, product, 1, [&](int64_t, int) { return product; }));
      parallel_for(pool, windows.filters(), kLeastTermsPerThread / (taps * count),
                   [&](int64_t filter, int64_t end) {
                     for (; filter < end; ++filter) {
                       fold(runs, terms.at(filter * taps, 0),
                            y.at(index * windows.filters() + filter, 0), windows.axes[2].stride);
                     }
                   });
    }
  }
  return absl::OkStatus();
}

template absl::Status add_by_folding<float>(ThreadPool*, const Windows&);
template absl::Status add_by_folding<double>(ThreadPool*, const Windows&);
template absl::Status add_by_folding<uint64_t>(ThreadPool*, const Windows&);

}  // namespace sconce::cpu
