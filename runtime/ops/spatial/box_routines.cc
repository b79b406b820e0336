#include "sconce/runtime/ops/spatial/box_routines.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <vector>

#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::ops {
namespace {

template <typename T>
bool overlaps(const T* a, const T* b, double iou_threshold) {
  const T width = std::max<T>(0, std::min(a[2], b[2]) - std::max(a[0], b[0]));
  const T height = std::max<T>(0, std::min(a[3], b[3]) - std::max(a[1], b[1]));
  const T shared = width * height;
  if (shared == 0 && iou_threshold >= 0) return false;
  const T areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
  return shared / (areas - shared) > iou_threshold;
}

// The boxes that have survived, in blocks with one coordinate to an array. Most lie clear of a
// given box, which vector comparisons show for a whole block.
template <typename T>
class Survivors {
 public:
  explicit Survivors(double iou_threshold) : iou_threshold_(iou_threshold) {}

  bool hide(const T* box) const {
    for (size_t start = 0; start < boxes_.size(); start += kBlock) {
      if (iou_threshold_ >= 0 && is_clear_of(blocks_[start / kBlock], box)) continue;
      for (size_t i = start; i < std::min(start + kBlock, boxes_.size()); ++i) {
        if (overlaps(boxes_[i], box, iou_threshold_)) return true;
      }
    }
    return false;
  }

  void add(const T* box) {
    if (boxes_.size() % kBlock == 0) blocks_.emplace_back();
    for (int side = 0; side < 4; ++side) blocks_.back()[side][boxes_.size() % kBlock] = box[side];
    boxes_.push_back(box);
  }

 private:
  static constexpr size_t kBlock = 16;
  using Block = std::array<std::array<T, kBlock>, 4>;

  static bool is_clear_of(const Block& block, const T* box) {
    using Mask = std::conditional_t<sizeof(T) == sizeof(int32_t), int32_t, int64_t>;
    Mask all = 1;
    for (size_t i = 0; i < kBlock; ++i) {
      const auto is_at_most = [](T a, T b) -> Mask { return a <= b; };
      all &= is_at_most(block[2][i], box[0]) | is_at_most(box[2], block[0][i]) |
             is_at_most(block[3][i], box[1]) | is_at_most(box[3], block[1][i]);
    }
    return all != 0;
  }

  const double iou_threshold_;
  std::vector<const T*> boxes_;
  std::vector<Block> blocks_;
};

template <typename T>
void suppress(const Launch& launch, double iou_threshold) {
  constexpr int64_t kBoxesBetweenLooks = 256;
  const T* boxes = launch.inputs[0].data<T>();
  const T* scores = launch.inputs[1].data<T>();
  const int64_t count = launch.inputs[1].numel();
  auto* order = launch.outputs[0].data<int64_t>();
  std::iota(order, order + count, 0);
  std::sort(order, order + count, [&](int64_t a, int64_t b) {
    if (std::isnan(scores[a]) != std::isnan(scores[b])) return std::isnan(scores[a]);
    return scores[a] > scores[b] || (!(scores[a] < scores[b]) && a < b);
  });
  int64_t kept = 0;
  Survivors<T> survivors(iou_threshold);
  for (int64_t i = 0; i < count && (i % kBoxesBetweenLooks != 0 || !is_interrupted()); ++i) {
    const T* box = boxes + 4 * order[i];
    if (survivors.hide(box)) continue;
    survivors.add(box);
    order[kept++] = order[i];
  }
  *launch.outputs[1].data<int64_t>() = kept;
}

absl::Status run_suppression(Context& context, const Launch& launch) {
  const bool is_double = launch.inputs[0].dtype() == DType::kFloat64;
  (is_double ? suppress<double> : suppress<float>)(launch,
                                                   launch.as<prim::HostRoutine>()->reals[0]);
  return absl::OkStatus();
}

// One axis of one region, divided into bins.
template <typename T>
class RegionAxis {
 public:
  struct Tap {
    int64_t position;
    T weight;
  };

  RegionAxis(const RegionPooling& pooling, T low, T high, int64_t size, int64_t bins)
      : pooling_(pooling), size_(size) {
    const auto scale = static_cast<T>(pooling.spatial_scale);
    T length = 0;
    if (pooling.interpolates) {
      const T shift = pooling.aligned ? 0.5 : 0;
      start_ = low * scale - shift;
      length = high * scale - shift - start_;
    } else {
      start_ = std::round(low * scale);
      length = std::round(high * scale) - start_ + (pooling.position_sensitive ? 0 : 1);
    }
    bin_size_ = (pooling.aligned ? length : std::max<T>(length, 1)) / static_cast<T>(bins);
    samples_ = pooling.sampling_ratio > 0 ? pooling.sampling_ratio : std::ceil(bin_size_);
  }

  bool is_manageable() const {
    constexpr T kMostSamples = 1 << 15;
    return std::isfinite(start_ + bin_size_) &&
           (!pooling_.interpolates || samples_ <= kMostSamples);
  }

  // Sets the pixels that bin `bin` draws on, and returns what their sum is to be divided by.
  T find_taps(int64_t bin, std::vector<Tap>& taps) const {
    taps.clear();
    const auto index = static_cast<T>(bin);
    if (pooling_.interpolates) {
      for (T i = 0; i < samples_; ++i) {
        add_sample(start_ + index * bin_size_ + (i + T{0.5}) * bin_size_ / samples_, taps);
      }
      return pooling_.position_sensitive ? samples_ : std::max<T>(samples_, 1);
    }
    const int64_t end = clip(std::ceil((index + 1) * bin_size_));
    for (int64_t i = clip(std::floor(index * bin_size_)); i < end; ++i) taps.push_back({i, 1});
    return std::max<T>(taps.size(), 1);
  }

 private:
  int64_t clip(T distance) const {
    const int64_t limit = pooling_.position_sensitive ? size_ - 1 : size_;
    return static_cast<int64_t>(std::clamp<double>(start_ + distance, 0, limit));
  }

  void add_sample(T position, std::vector<Tap>& taps) const {
    if (!(position >= -1 && position <= static_cast<T>(size_))) return;
    const int64_t below = std::min(static_cast<int64_t>(std::max<T>(position, 0)), size_ - 1);
    const T fraction = below + 1 < size_ ? std::max<T>(position, 0) - static_cast<T>(below) : 0;
    add_tap({below, 1 - fraction}, taps);
    if (below + 1 < size_) add_tap({below + 1, fraction}, taps);
  }

  // Neighbouring samples share pixels, which are then read once.
  static void add_tap(Tap tap, std::vector<Tap>& taps) {
    for (size_t i = std::max<size_t>(taps.size(), 2) - 2; i < taps.size(); ++i) {
      if (taps[i].position != tap.position) continue;
      taps[i].weight += tap.weight;
      return;
    }
    taps.push_back(tap);
  }

  const RegionPooling& pooling_;
  int64_t size_;
  T start_;
  T bin_size_;
  T samples_;  // For each bin.
};

template <typename T>
class RegionPooler {
 public:
  RegionPooler(const RegionPooling& pooling, const Launch& launch)
      : pooling_(pooling),
        images_(launch.inputs[0]),
        regions_(launch.inputs[1].data<T>()),
        output_(launch.outputs[0]),
        sources_(launch.outputs[1].defined() ? launch.outputs[1].data<int32_t>() : nullptr) {}

  absl::Status check(int64_t region) const {
    const double image = regions_[5 * region];
    SCONCE_REQUIRE(image >= 0 && image < static_cast<double>(images_.size(0)), "region ", region,
                   " is of image ", image, ", but the batch has ", images_.size(0));
    SCONCE_REQUIRE(axis(region, 2).is_manageable() && axis(region, 3).is_manageable(), "region ",
                   region, " is not finite, or needs too many samples for each bin");
    return absl::OkStatus();
  }

  void pool(int64_t region) {
    const RegionAxis<T> vertical = axis(region, 2);
    const RegionAxis<T> horizontal = axis(region, 3);
    for (int64_t y = 0; y < output_.size(2); ++y) {
      const T height = vertical.find_taps(y, rows_);
      for (int64_t x = 0; x < output_.size(3); ++x) {
        const T width = horizontal.find_taps(x, columns_);
        pool_bin(region, y * output_.size(3) + x, height * width);
      }
    }
  }

 private:
  RegionAxis<T> axis(int64_t region, int64_t dim) const {
    const T* low = regions_ + 5 * region + (dim == 3 ? 1 : 2);
    return {pooling_, low[0], low[2], images_.size(dim), output_.size(dim)};
  }

  void pool_bin(int64_t region, int64_t bin, T divisor) const {
    const int64_t bins = output_.size(2) * output_.size(3);
    const int64_t channels = output_.size(1);
    const int64_t width = images_.size(3);
    const int64_t area = images_.size(2) * width;
    const auto number = static_cast<int64_t>(regions_[5 * region]);
    const T* image = images_.data<T>() + number * images_.size(1) * area;
    T* output = output_.data<T>();
    if (!images_.is_contiguous())
      return blend_channels(image, divisor, output + region * channels * bins + bin);
    for (int64_t c = 0, at = region * channels * bins + bin; c < channels; ++c, at += bins) {
      const int64_t channel = pooling_.position_sensitive ? c * bins + bin : c;
      const T* plane = image + channel * area;
      int64_t source = channel;
      output[at] = pooling_.interpolates || pooling_.position_sensitive
                       ? weighted_sum(plane, width) / divisor
                       : maximum(plane, width, source);
      if (sources_ != nullptr) sources_[at] = static_cast<int32_t>(source);
    }
  }

  // For an image with its channels innermost.
  void blend_channels(const T* image, T divisor, T* output) const {
    constexpr int64_t kBlock = kLeastInnermostChannels;
    const int64_t channels = output_.size(1);
    const int64_t bins = output_.size(2) * output_.size(3);
    for (int64_t next = 0; next < channels; next += kBlock) {
      const int64_t first = std::min(next, channels - kBlock);
      T totals[kBlock] = {};
      for (const auto& row : rows_) {
        for (const auto& column : columns_) {
          const T* pixel =
              image + (row.position * images_.size(3) + column.position) * channels + first;
          const T weight = row.weight * column.weight;
#pragma GCC unroll 32
          for (int64_t c = 0; c < kBlock; ++c) totals[c] += pixel[c] * weight;
        }
      }
      for (T& total : totals) total /= divisor;
      for (int64_t c = 0; c < kBlock; ++c) output[(first + c) * bins] = totals[c];
    }
  }

  T weighted_sum(const T* plane, int64_t width) const {
    T total = 0;
    for (const auto& row : rows_) {
      const T* pixels = plane + row.position * width;
      T sum = 0;
      for (const auto& column : columns_) sum += pixels[column.position] * column.weight;
      total += sum * row.weight;
    }
    return total;
  }

  T maximum(const T* plane, int64_t width, int64_t& position) const {
    T best = rows_.empty() || columns_.empty() ? 0 : std::numeric_limits<float>::lowest();
    position = -1;
    for (const auto& row : rows_) {
      for (const auto& column : columns_) {
        const int64_t at = row.position * width + column.position;
        if (!(plane[at] > best)) continue;
        best = plane[at];
        position = at;
      }
    }
    return best;
  }

  const RegionPooling& pooling_;
  const Tensor& images_;
  const T* regions_;
  const Tensor& output_;
  int32_t* sources_;
  std::vector<typename RegionAxis<T>::Tap> rows_;
  std::vector<typename RegionAxis<T>::Tap> columns_;
};

template <typename T>
absl::Status pool_regions(Context& context, const Launch& launch, const RegionPooling& pooling) {
  const int64_t count = launch.outputs[0].size(0);
  const RegionPooler<T> checker(pooling, launch);
  for (int64_t region = 0; region < count; ++region) SCONCE_RETURN_IF_ERROR(checker.check(region));
  parallel_for(context.threads, count, 1, [&](int64_t begin, int64_t end) {
    RegionPooler<T> pooler(pooling, launch);
    for (int64_t region = begin; region < end; ++region) pooler.pool(region);
  });
  return absl::OkStatus();
}

absl::Status run_region_pooling(Context& context, const Launch& launch) {
  const prim::HostRoutine& routine = *launch.as<prim::HostRoutine>();
  const RegionPooling pooling = {routine.ints[0] != 0, routine.ints[1] != 0, routine.ints[2] != 0,
                                 routine.ints[3], routine.reals[0]};
  return launch.inputs[0].dtype() == DType::kFloat64
             ? pool_regions<double>(context, launch, pooling)
             : pool_regions<float>(context, launch, pooling);
}

}  // namespace

prim::HostRoutine suppression_routine(double iou_threshold) {
  return {"non-maximum suppression", run_suppression, {}, {iou_threshold}};
}

prim::HostRoutine region_routine(const RegionPooling& pooling) {
  return {
      "region pooling",
      run_region_pooling,
      {pooling.interpolates, pooling.position_sensitive, pooling.aligned, pooling.sampling_ratio},
      {pooling.spatial_scale}};
}

}  // namespace sconce::ops
