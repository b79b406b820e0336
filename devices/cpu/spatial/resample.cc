#include "sconce/devices/prim/resample.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/spatial/byte_filter.h"
#include "sconce/devices/cpu/spatial/filters.h"
#include "sconce/devices/cpu/spatial/window_runner.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using prim::Resample;
using Filter = Resample::Filter;

bool is_nearest(Filter filter) {
  return filter == Filter::kNearest || filter == Filter::kNearestExact;
}

// The integer part of `position`, kept in [low, high] whatever it is.
int64_t floor_within(double position, int64_t low, int64_t high) {
  if (position >= static_cast<double>(high)) return high;
  return position > static_cast<double>(low) ? static_cast<int64_t>(std::floor(position)) : low;
}

// Works out the windows of one axis, with positions in T as PyTorch has them.
template <typename T>
class AxisSampler {
 public:
  AxisSampler(const Resample& resample, double scale, int64_t input_size, int64_t output_size)
      : resample_(resample),
        size_(input_size),
        radius_(resample.filter == Filter::kCubic ? 2 : 1),
        step_(static_cast<T>(input_size) / static_cast<T>(output_size)) {
    if (resample.align_corners) {
      step_ =
          output_size > 1 ? static_cast<T>(input_size - 1) / static_cast<T>(output_size - 1) : 0;
    } else if (scale > 0) {
      step_ = static_cast<T>(std::min(1 / scale, 0x1p62));
    }
    spread_ = resample.antialias ? std::max<T>(step_, 1) : 1;
  }

  int64_t weights_per_window() const {
    if (is_nearest(resample_.filter)) return 0;
    return floor_within(2 * std::ceil(radius_ * spread_) + 1, 1, size_);
  }

  void fill(int64_t i, const WindowTables<T>& tables) const {
    if (is_nearest(resample_.filter)) return pick_nearest(i, tables);
    if (resample_.antialias) return weigh_area(i, tables);
    weigh_neighbours(i, tables);
  }

 private:
  T middle_of(int64_t i) const { return step_ * (static_cast<T>(i) + T{0.5}); }

  void pick_nearest(int64_t i, const WindowTables<T>& tables) const {
    const T position =
        resample_.filter == Filter::kNearest ? step_ * static_cast<T>(i) : middle_of(i);
    tables.first[i] = floor_within(static_cast<float>(position), 0, size_ - 1);
    tables.count[i] = 1;
  }

  // Neighbours outside the input give their weight to the element at its edge.
  void weigh_neighbours(int64_t i, const WindowTables<T>& tables) const {
    const T centre = resample_.align_corners ? step_ * static_cast<T>(i) : middle_of(i) - T{0.5};
    const int64_t below = floor_within(centre, -1, size_ - 1);
    const T fraction = std::clamp<T>(centre - static_cast<T>(below), 0, 1);
    // A linear filter that keeps the size is a copy, which no NaN beside an element may spoil.
    const int64_t last_tap = step_ == 1 && radius_ == 1 ? 0 : radius_;
    const auto position_of = [&](int64_t tap) {
      return std::clamp<int64_t>(below + tap, 0, size_ - 1);
    };
    const int64_t first = position_of(1 - radius_);
    for (int64_t tap = 1 - radius_; tap <= last_tap; ++tap) {
      const T distance = fraction - static_cast<T>(tap);
      tables.weights[(position_of(tap) - first) * tables.pitch + i] +=
          radius_ == 1 ? linear_weight(distance) : cubic_weight(distance);
    }
    tables.first[i] = first;
    tables.count[i] = position_of(last_tap) - first + 1;
  }

  void weigh_area(int64_t i, const WindowTables<T>& tables) const {
    const T middle = middle_of(i);
    const T reach = radius_ * spread_;
    const int64_t first = floor_within(middle - reach + 0.5, 0, size_ - 1);
    const int64_t count =
        std::min(floor_within(middle + reach + 0.5, first, size_) - first, weights_per_window());
    T* weights = tables.weights + i;
    T total = 0;
    for (int64_t k = 0; k < count; ++k) {
      const T distance = (static_cast<T>(first + k) - middle + T{0.5}) / spread_;
      weights[k * tables.pitch] =
          radius_ == 1 ? linear_weight(distance) : cubic_weight<T>(distance, -0.5);
      total += weights[k * tables.pitch];
    }
    for (int64_t k = 0; k < count && total != 0; ++k) weights[k * tables.pitch] /= total;
    tables.first[i] = first;
    tables.count[i] = count;
  }

  const Resample& resample_;
  const int64_t size_;
  const int radius_;
  T step_;
  T spread_;  // How much the filter is widened.
};

template <typename T>
absl::Status resample_in(Context& context, const Launch& launch, const Resample& resample) {
  // The maximum of one element is that element, bit for bit.
  WindowRunner<T> runner(launch, is_nearest(resample.filter));
  for (int64_t d = 0; d < launch.inputs[0].dim() - 2; ++d) {
    const int64_t size = launch.outputs[0].size(d + 2);
    const AxisSampler<T> sampler(resample, resample.scales[d], launch.inputs[0].size(d + 2), size);
    SCONCE_ASSIGN_OR_RETURN(const WindowTables<T> tables,
                            runner.add_axis(d, 1, sampler.weights_per_window()));
    for (int64_t i = 0; i < size; ++i) sampler.fill(i, tables);
  }
  return runner.run(context);
}

// The one axis along which a picture of bytes is blended to another size, or -1.
int64_t only_axis_of_bytes(const Launch& launch, const Resample& resample) {
  const Tensor& x = launch.inputs[0];
  const Tensor& y = launch.outputs[0];
  if (x.dtype() != DType::kUInt8 || x.dim() != 4 || is_nearest(resample.filter)) return -1;
  const auto stays = [&](int64_t d) {
    return x.size(d + 2) == y.size(d + 2) && resample.scales[d] == 0;
  };
  return stays(0) == stays(1) ? -1 : stays(0) ? 1 : 0;
}

absl::Status resample_bytes(Context& context, const Launch& launch, const Resample& resample,
                            int64_t d) {
  const int64_t size = launch.outputs[0].size(d + 2);
  const AxisSampler<double> sampler(resample, resample.scales[d], launch.inputs[0].size(d + 2),
                                    size);
  WindowRunner<double> tables_owner(launch, false);
  SCONCE_ASSIGN_OR_RETURN(const WindowTables<double> tables,
                          tables_owner.add_axis(d, 1, sampler.weights_per_window()));
  for (int64_t i = 0; i < size; ++i) sampler.fill(i, tables);
  return filter_bytes(context, launch.inputs[0], launch.outputs[0], d + 2, tables,
                      sampler.weights_per_window());
}

}  // namespace

absl::Status run_resample(Context& context, const Launch& launch) {
  const Resample& resample = *launch.as<Resample>();
  if (const int64_t d = only_axis_of_bytes(launch, resample); d >= 0)
    return resample_bytes(context, launch, resample, d);
  return launch.inputs[0].dtype() == DType::kFloat64
             ? resample_in<double>(context, launch, resample)
             : resample_in<float>(context, launch, resample);
}

}  // namespace sconce::cpu
