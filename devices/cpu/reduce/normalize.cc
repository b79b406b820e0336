#include "sconce/devices/prim/normalize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/reduce/tiles.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::Normalize;
using prim::Softmax;

// Null stays null.
template <typename T>
T* advanced(T* pointer, int64_t count) {
  return pointer == nullptr ? nullptr : pointer + count;
}

template <typename T>
class Normalizer {
 public:
  Normalizer(ThreadPool* pool, const Launch& launch)
      : pool_(pool),
        parameters_(*launch.as<Normalize>()),
        inputs_(launch.inputs),
        x_(elements<T>(inputs_[0])),
        weight_(elements<T>(inputs_[1])),
        bias_(elements<T>(inputs_[2])),
        y_(elements<T>(launch.outputs[0])) {
    if (launch.outputs.size() > 1) {
      means_ = elements<T>(launch.outputs[1]);
      inverse_deviations_ = elements<T>(launch.outputs[2]);
    }
  }

  void run() {
    const Tensor& x = inputs_[0];
    if (parameters_.kind == Normalize::kRows || parameters_.kind == Normalize::kRootMeanSquare) {
      return for_each_tile(pool_, x.numel() / parameters_.size, parameters_.size, 1,
                           [this](const Tile& tile) { normalize_rows(tile); });
    }
    batch_ = x.size(0);
    channels_ = x.size(1);
    plane_ = product(x.sizes().subspan(2));
    channels_last_ = plane_ == 1 || !x.is_contiguous();
    if (parameters_.kind == Normalize::kGroups) return normalize_groups();
    apply_given_statistics();
  }

 private:
  // Turns the sums of squares of `count` sets into inverse deviations, and reports the statistics.
  void finish_sets(int64_t first, int64_t count, const double* squares, double length,
                   const T* means, T* scales) const {
    const double share = 1 / length;
    for (int64_t i = 0; i < count; ++i) scales[i] = static_cast<T>(squares[i] * share);
    kernels_.find_scales(count, scales, static_cast<T>(parameters_.epsilon), nullptr, scales);
    if (means_ != nullptr) std::copy_n(means, count, means_ + first);
    if (inverse_deviations_ != nullptr) std::copy_n(scales, count, inverse_deviations_ + first);
  }

  // Finds the mean and the inverse deviation of each row, which is a set.
  void measure_rows(const Tile& tile, T* means, T* scales) const {
    const Lines& rows = tile.lines;
    const T* x = x_ + tile.offset;
    double sums[kMaxLines];
    if (parameters_.kind == Normalize::kRootMeanSquare) {
      std::fill_n(means, rows.count, 0);
    } else {
      kernels_.sum(rows, x, sums);
      for (int64_t i = 0; i < rows.count; ++i) means[i] = static_cast<T>(sums[i] / rows.length);
    }
    kernels_.sum_squared_distances(rows, x, means, sums);
    finish_sets(tile.first, rows.count, sums, rows.length, means, scales);
  }

  void normalize_rows(const Tile& tile) const {
    T means[kMaxLines];
    T scales[kMaxLines];
    measure_rows(tile, means, scales);
    kernels_.rescale_and_weigh(tile.lines, x_ + tile.offset, means, scales, weight_, bias_,
                               y_ + tile.offset);
  }

  // Calls body(tile) for channels [begin, end) of a sample, a line each; `first` is the channel.
  void for_channels(int64_t sample, int64_t begin, int64_t end, TileFunction body) const {
    const int64_t spacing = channels_last_ ? 1 : plane_;
    for (int64_t c = begin; c < end; c += kMaxLines) {
      const Lines lines{std::min(kMaxLines, end - c), spacing, plane_,
                        channels_last_ ? channels_ : 1};
      body({lines, c, sample * channels_ * plane_ + c * spacing});
    }
  }

  void rescale_channels(const Tile& tile, const T* means, const T* scales) const {
    kernels_.rescale(tile.lines, x_ + tile.offset, means, scales,
                     bias_ == nullptr ? kZeros<T> : bias_ + tile.first, y_ + tile.offset);
  }

  // Groups [begin, end) of one sample, which are at most kMaxLines.
  struct Groups {
    int64_t sample;
    int64_t begin;
    int64_t end;
  };

  void for_channels(const Groups& groups, TileFunction body) const {
    for_channels(groups.sample, groups.begin * parameters_.size, groups.end * parameters_.size,
                 body);
  }

  // Calls body(i, g) for each channel of a tile, which is its i-th and is in the g-th of `groups`.
  template <typename Body>
  void with_groups(const Groups& groups, const Tile& tile, Body body) const {
    const int64_t size = parameters_.size;
    int64_t group = tile.first / size;
    for (int64_t i = 0; i < tile.lines.count; ++group) {
      const int64_t end = std::min(tile.lines.count, (group + 1) * size - tile.first);
      for (; i < end; ++i) body(i, group - groups.begin);
    }
  }

  void measure_groups(const Groups& groups, T* means, T* scales) const {
    const int64_t count = groups.end - groups.begin;
    const int64_t first = groups.sample * (channels_ / parameters_.size) + groups.begin;
    const int64_t length = parameters_.size * plane_;
    if (!channels_last_ || plane_ == 1) {
      return measure_rows({{count, length, length, 1}, first, first * length}, means, scales);
    }
    double totals[kMaxLines];
    double sums[kMaxLines];  // For each channel of a tile.
    const auto total_up = [&](TileFunction find_sums) {
      std::fill_n(totals, count, 0);
      for_channels(groups, [&](const Tile& tile) {
        find_sums(tile);
        with_groups(groups, tile, [&](int64_t i, int64_t g) { totals[g] += sums[i]; });
      });
    };
    total_up([&](const Tile& tile) { kernels_.sum(tile.lines, x_ + tile.offset, sums); });
    for (int64_t g = 0; g < count; ++g) means[g] = static_cast<T>(totals[g] / length);
    total_up([&](const Tile& tile) {
      T centers[kMaxLines];
      with_groups(groups, tile, [&](int64_t i, int64_t g) { centers[i] = means[g]; });
      kernels_.sum_squared_distances(tile.lines, x_ + tile.offset, centers, sums);
    });
    finish_sets(first, count, totals, length, means, scales);
  }

  void normalize_some_groups(const Groups& groups) const {
    T means[kMaxLines];
    T scales[kMaxLines];
    measure_groups(groups, means, scales);
    for_channels(groups, [&](const Tile& tile) {
      T centers[kMaxLines];
      T factors[kMaxLines];
      with_groups(groups, tile, [&](int64_t i, int64_t g) {
        centers[i] = means[g];
        factors[i] = weight_ == nullptr ? scales[g] : scales[g] * weight_[tile.first + i];
      });
      rescale_channels(tile, centers, factors);
    });
  }

  void normalize_groups() const {
    // With the channels innermost, a task should span whole vectors of them.
    constexpr int64_t kChannelsPerTask = 64;
    const int64_t size = parameters_.size;
    const int64_t groups = channels_ / size;
    const int64_t least = channels_last_ ? (kChannelsPerTask + size - 1) / size : 1;
    const int64_t together = std::clamp(kElementsPerTask / (size * plane_), least, kMaxLines);
    const int64_t tasks = (groups - 1) / together + 1;  // For each sample.
    const int64_t grain = kElementsPerTask / (std::min(together, groups) * size * plane_);
    parallel_for(pool_, batch_ * tasks, grain, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task % tasks * together;
        normalize_some_groups({task / tasks, first, std::min(groups, first + together)});
      }
    });
  }

  void apply_to_tile(const Tile& tile) const {
    T scales[kMaxLines];
    kernels_.find_scales(tile.lines.count, elements<T>(inputs_[4]) + tile.first,
                         static_cast<T>(parameters_.epsilon), advanced(weight_, tile.first),
                         scales);
    rescale_channels(tile, elements<T>(inputs_[3]) + tile.first, scales);
  }

  // Each thread takes one block of memory: whole planes, or all the channels of some positions.
  void apply_given_statistics() const {
    if (channels_last_) {
      const auto apply_to_positions = [this](int64_t begin, int64_t end) {
        for_channels(0, 0, channels_, [&](Tile tile) {
          tile.lines.length = end - begin;
          tile.offset += begin * channels_;
          apply_to_tile(tile);
        });
      };
      return parallel_for(pool_, batch_ * plane_, kElementsPerTask / channels_, apply_to_positions);
    }
    const auto apply_to_planes = [this](int64_t begin, int64_t end) {
      for (int64_t sample = begin / channels_; sample * channels_ < end; ++sample) {
        const int64_t origin = sample * channels_;
        for_channels(sample, std::max<int64_t>(begin - origin, 0),
                     std::min(end - origin, channels_),
                     [this](const Tile& tile) { apply_to_tile(tile); });
      }
    };
    parallel_for(pool_, batch_ * channels_, kElementsPerTask / plane_, apply_to_planes);
  }

  const LineKernels<T>& kernels_ = line_kernels<T>();
  ThreadPool* const pool_;
  const Normalize parameters_;
  const Tensors inputs_;
  const T* const x_;
  const T* const weight_;
  const T* const bias_;
  T* const y_;
  T* means_ = nullptr;
  T* inverse_deviations_ = nullptr;

  // For the kinds that have channels.
  int64_t batch_ = 0;
  int64_t channels_ = 0;
  int64_t plane_ = 0;
  bool channels_last_ = false;
};

absl::Status normalize_in_working_dtype(Context& context, const Launch& launch) {
  if (launch.inputs[0].dtype() == DType::kFloat32) {
    Normalizer<float>(context.threads, launch).run();
  } else {
    Normalizer<double>(context.threads, launch).run();
  }
  return absl::OkStatus();
}

template <typename T>
void softmax_tile(const Launch& launch, const Tile& tile) {
  const Softmax::Form form = launch.as<Softmax>()->form;
  const LineKernels<T>& kernels = line_kernels<T>();
  const Lines& lines = tile.lines;
  const T* x = elements<T>(launch.inputs[0]) + tile.offset;
  T* y = elements<T>(launch.outputs[0]) + tile.offset;
  T peaks[kMaxLines];
  double sums[kMaxLines];
  T scales[kMaxLines];

  kernels.max_of_numbers(lines, x, peaks);  // A NaN reaches every result through the sum.
  if (form == Softmax::kSafe) {
    std::replace(peaks, peaks + lines.count, -std::numeric_limits<T>::infinity(), T{0});
  }
  kernels.exponentiate(lines, x, peaks, y, sums);
  if (form == Softmax::kLog) {
    T shifts[kMaxLines];
    std::fill_n(scales, lines.count, 1);
    for (int64_t i = 0; i < lines.count; ++i) shifts[i] = static_cast<T>(-std::log(sums[i]));
    return kernels.rescale(lines, x, peaks, scales, shifts, y);
  }
  // A sum is 0 only where the safe form has met nothing but minus infinity.
  for (int64_t i = 0; i < lines.count; ++i) {
    scales[i] = sums[i] == 0 ? 0 : 1 / static_cast<T>(sums[i]);
  }
  kernels.rescale(lines, y, kZeros<T>, scales, kZeros<T>, y);
}

absl::Status softmax_in_working_dtype(Context& context, const Launch& launch) {
  const Tensor& x = launch.inputs[0];
  const auto softmax = x.dtype() == DType::kFloat32 ? softmax_tile<float> : softmax_tile<double>;
  for_each_tile(context.threads, x, launch.as<Softmax>()->dim,
                [&](const Tile& tile) { softmax(launch, tile); });
  return absl::OkStatus();
}

}  // namespace

absl::Status run_normalize(Context& context, const Launch& launch) {
  return run_in_dtype(context, launch, working_dtype(launch.inputs[0].dtype()), 1,
                      normalize_in_working_dtype);
}

absl::Status run_softmax(Context& context, const Launch& launch) {
  return run_in_dtype(context, launch, working_dtype(launch.inputs[0].dtype()), 1,
                      softmax_in_working_dtype);
}

}  // namespace sconce::cpu
