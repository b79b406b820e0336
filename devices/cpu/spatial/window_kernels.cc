// Each output row takes two steps: the input rows of its window are merged into one, and that row
// is then reduced along its width.
#include <cstdint>
#include <cstring>
#include <limits>

#include "sconce/devices/cpu/spatial/windows.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using Axis = AxisWindows<float>;
constexpr hn::RebindToSigned<FloatTag> kInts;
constexpr int64_t kStep = kLanes;

struct Maximum {
  static constexpr float kStart = -std::numeric_limits<float>::infinity();
  static HWY_INLINE Floats fold(Floats so_far, Floats value, Floats weight) {
    return hn::IfThenElse(hn::Or(value > so_far, hn::IsNaN(value)), value, so_far);
  }
};

struct Sum {
  static constexpr float kStart = 0;
  static HWY_INLINE Floats fold(Floats so_far, Floats value, Floats weight) {
    return hn::MulAdd(value, weight, so_far);
  }
};

HWY_INLINE Floats load_up_to(const float* from, int64_t count) {
  return count >= kStep ? hn::LoadU(kFloats, from) : load_first(from, count);
}

HWY_INLINE void store_up_to(Floats values, float* to, int64_t count) {
  if (count >= kStep) return hn::StoreU(values, kFloats, to);
  store_first(values, to, count);
}

// Lines of floats, one for each position of an axis, and how to merge those of a window.
struct Lines {
  const float* data;
  int64_t length;
  float scale = 1;         // For every weight.
  float divisor = 1;       // For the result.
  bool continues = false;  // The destination holds a partial result.
};

template <typename Fold>
HWY_INLINE void merge_lines(const Lines& lines, const Axis& axis, int64_t window, float* to) {
  const int64_t length = lines.length;
  const int64_t count = axis.count[window];
  const float* first = lines.data + axis.first[window] * length;
  const int64_t stride = axis.dilation * length;
  const float* weights = axis.weights != nullptr ? axis.weights + window : nullptr;
  const int64_t pitch = axis.pitch;
  for (int64_t i = 0; i < length; i += kStep) {
    const int64_t left = length - i;
    Floats result = lines.continues ? load_up_to(to + i, left) : splat(Fold::kStart);
    for (int64_t k = 0; k < count; ++k) {
      const float weight = weights != nullptr ? lines.scale * weights[k * pitch] : 1;
      result = Fold::fold(result, load_up_to(first + k * stride + i, left), splat(weight));
    }
    if (lines.divisor != 1) result = result / splat(lines.divisor);
    store_up_to(result, to + i, left);
  }
}

// Reduces the vector of windows from `i` on. read(offset) gives each the element `offset` places
// after its first.
template <typename Fold, typename Read>
HWY_INLINE Floats reduce_windows(const Axis& axis, int64_t i, const Read& read) {
  const auto count = hn::LoadU(kInts, axis.count + i);
  Floats result = splat(Fold::kStart);
  for (int32_t k = 0; k < axis.longest; ++k) {
    const Floats weight =
        axis.weights != nullptr ? hn::LoadU(kFloats, axis.weights + k * axis.pitch + i) : splat(1);
    const auto is_inside = hn::RebindMask(kFloats, hn::Set(kInts, k) < count);
    result = hn::IfThenElse(is_inside, Fold::fold(result, read(k * axis.dilation), weight), result);
  }
  return result;
}

// Gathers are slow, so windows that start within two vectors, as they do for any enlargement and
// for strides up to 2, are read by permuting plain loads.
template <typename Fold>
HWY_INLINE Floats reduce_vector(const float* row, const Axis& axis, int64_t i) {
  const auto first = hn::LoadU(kInts, axis.first + i);
  const auto relative = first - hn::Set(kInts, axis.first[i]);
  const auto is_within = [&](int32_t span) HWY_ATTR {
    return hn::And(relative, hn::Set(kInts, -span)) == hn::Zero(kInts);
  };
  if (!hn::AllTrue(kInts, is_within(2 * kStep))) {
    return reduce_windows<Fold>(axis, i, [&](int64_t offset) HWY_ATTR {
      return hn::GatherIndex(kFloats, row + offset, first);
    });
  }
  const float* start = row + axis.first[i];
  const auto lanes = hn::IndicesFromVec(kFloats, hn::And(relative, hn::Set(kInts, kStep - 1)));
  const auto permute = [&](int64_t offset) HWY_ATTR {
    return hn::TableLookupLanes(hn::LoadU(kFloats, start + offset), lanes);
  };
  if (hn::AllTrue(kInts, is_within(kStep))) return reduce_windows<Fold>(axis, i, permute);
  const auto is_near = hn::RebindMask(kFloats, is_within(kStep));
  return reduce_windows<Fold>(axis, i, [&](int64_t offset) HWY_ATTR {
    return hn::IfThenElse(is_near, permute(offset), permute(offset + kStep));
  });
}

template <typename Fold>
HWY_INLINE void reduce_width(const float* row, const Axis& axis, int64_t channels, float divisor,
                             float* to) {
  if (channels > 1) {
    for (int64_t i = 0; i < axis.output_size; ++i) {
      const Lines pixels = {.data = row, .length = channels, .divisor = divisor * axis.divisor(i)};
      merge_lines<Fold>(pixels, axis, i, to + i * channels);
    }
    return;
  }
  for (int64_t i = 0; i < axis.output_size; i += kStep) {
    Floats result = reduce_vector<Fold>(row, axis, i);
    if (axis.divisors != nullptr) {
      result = result / (hn::LoadU(kFloats, axis.divisors + i) * splat(divisor));
    }
    store_up_to(result, to + i, axis.output_size - i);
  }
}

template <typename Fold>
void fold_rows(const WindowJob<float>& job, int64_t begin, int64_t end, float* buffer) {
  // Copies, which no store can alias.
  const Axis depth = job.depth;
  const Axis height = job.height;
  const Axis width = job.width;
  const int64_t length = job.input_row();
  const int64_t slice = height.input_size * length;
  int64_t y = begin % height.output_size;
  int64_t z = begin / height.output_size % depth.output_size;
  int64_t plane = begin / height.output_size / depth.output_size;
  for (int64_t row = begin; row < end; ++row) {
    for (int64_t i = 0; depth.count[z] == 0 && i < length; ++i) buffer[i] = Fold::kStart;
    for (int64_t k = 0; k < depth.count[z]; ++k) {
      const int64_t position = plane * depth.input_size + depth.first[z] + k * depth.dilation;
      const Lines rows = {.data = job.input + position * slice,
                          .length = length,
                          .scale = depth.weight(z, k),
                          .continues = k > 0};
      merge_lines<Fold>(rows, height, y, buffer);
    }
    reduce_width<Fold>(buffer, width, job.channels, depth.divisor(z) * height.divisor(y),
                       job.output + row * job.output_row());
    if (++y < height.output_size) continue;
    y = 0;
    if (++z < depth.output_size) continue;
    z = 0;
    ++plane;
  }
}

void reduce_rows(const WindowJob<float>& job, int64_t begin, int64_t end, float* buffer) {
  // What overruns the row is masked out, but a subnormal there would still be slow.
  std::memset(buffer + job.input_row(), 0, (job.buffer_size() - job.input_row()) * sizeof(float));
  if (job.takes_maximum) return fold_rows<Maximum>(job, begin, end, buffer);
  fold_rows<Sum>(job, begin, end, buffer);
}

void average_runs(const float* from, int64_t length, int64_t runs, float* to) {
  constexpr int64_t kBlock = 64 * kStep;  // Summing block by block keeps long runs accurate.
  for (int64_t run = 0; run < runs; ++run, from += length) {
    double total = 0;
    for (int64_t block = 0; block < length; block += kBlock) {
      const int64_t end = HWY_MIN(block + kBlock, length);
      Floats even = splat(0);
      Floats odd = splat(0);
      int64_t i = block;
      for (; i + 2 * kStep <= end; i += 2 * kStep) {
        even = even + hn::LoadU(kFloats, from + i);
        odd = odd + hn::LoadU(kFloats, from + i + kStep);
      }
      for (; i < end; i += kStep) even = even + load_up_to(from + i, end - i);
      total += sum_of_lanes(even + odd);
    }
    to[run] = static_cast<float>(total / static_cast<double>(length));
  }
}

}  // namespace

const WindowKernels& window_kernels() {
  static constexpr WindowKernels kKernels = {reduce_rows, average_runs};
  return kKernels;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
