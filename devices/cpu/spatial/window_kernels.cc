// Each output row takes two steps: the input rows of its window are merged into one, and that row
// is then reduced along its width.
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "sconce/devices/cpu/spatial/windows.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using Axis = AxisWindows<float>;
using Job = WindowJob<float>;
constexpr hn::RebindToSigned<FloatTag> kInts;
constexpr int64_t kStep = kLanes;

// A fold says how the first element of a window begins a result, and how the others join it.
struct Maximum {
  static constexpr float kEmpty = -std::numeric_limits<float>::infinity();
  static constexpr bool kWeighs = false;
  static HWY_INLINE Floats begin(Floats value, Floats weight) { return value; }
  static HWY_INLINE Floats join(Floats so_far, Floats value, Floats weight) {
    return hn::IfThenElse(hn::Or(value > so_far, hn::IsNaN(value)), value, so_far);
  }
};

struct Sum {
  static constexpr float kEmpty = 0;
  static constexpr bool kWeighs = false;
  static HWY_INLINE Floats begin(Floats value, Floats weight) { return value; }
  static HWY_INLINE Floats join(Floats so_far, Floats value, Floats weight) {
    return so_far + value;
  }
};

struct WeightedSum {
  static constexpr float kEmpty = 0;
  static constexpr bool kWeighs = true;
  static HWY_INLINE Floats begin(Floats value, Floats weight) { return value * weight; }
  static HWY_INLINE Floats join(Floats so_far, Floats value, Floats weight) {
    return hn::MulAdd(value, weight, so_far);
  }
};

HWY_INLINE Floats load_up_to(const float* from, int64_t count) {
  return count >= kStep ? hn::LoadU(kFloats, from) : load_some(from, count);
}

HWY_INLINE void store_up_to(Floats values, float* to, int64_t count) {
  if (count >= kStep) return hn::StoreU(values, kFloats, to);
  store_some(values, to, count);
}

// The lines of floats in one window, and how to merge them.
template <typename Fold>
struct Lines {
  // `data` has a line of `length` floats for each position of the axis.
  HWY_INLINE Lines(const float* data, int64_t length, const Axis& axis, int64_t window)
      : first(data + axis.first[window] * length),
        length(length),
        count(axis.count[window]),
        stride(axis.dilation * length),
        weights(Fold::kWeighs ? axis.weights + window : nullptr),
        pitch(axis.pitch) {}

  HWY_INLINE Floats weight(int64_t k) const {
    return splat(Fold::kWeighs ? weights[k * pitch] : 1);
  }

  // Merges `kVectors` vectors from `at` on. There are `room` floats for each.
  template <int kVectors, typename Finish>
  HWY_INLINE void merge_part(int64_t at, int64_t room, float* to, const Finish& finish) const {
    const float* line = first + at;
    Floats results[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v)
      results[v] = Fold::begin(load_up_to(line + v * kStep, room), weight(0));
    for (int64_t k = 1; k < count; ++k) {
      line += stride;
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        results[v] = Fold::join(results[v], load_up_to(line + v * kStep, room), weight(k));
      }
    }
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) store_up_to(finish(results[v]), to + at + v * kStep, room);
  }

  // The last vector overlaps the one before it rather than being masked.
  template <typename Finish>
  HWY_INLINE void merge(float* to, const Finish& finish) const {
    if (HWY_UNLIKELY(count == 0)) {
      for (int64_t i = 0; i < length; ++i) to[i] = Fold::kEmpty;
      return;
    }
    if (length < kStep) return merge_part<1>(0, length, to, finish);
    int64_t at = 0;
    for (; at + 4 * kStep <= length; at += 4 * kStep) merge_part<4>(at, kStep, to, finish);
    for (; at < length; at += kStep) merge_part<1>(HWY_MIN(at, length - kStep), kStep, to, finish);
  }

  HWY_INLINE void merge(float* to) const {
    merge(to, [](Floats result) HWY_ATTR { return result; });
  }

  const float* first;
  int64_t length;
  int64_t count;
  int64_t stride;
  const float* weights;
  int64_t pitch;
};

// An output row's place, which moves on without dividing.
struct RowPlace {
  RowPlace(const Job& job, int64_t row)
      : y(row % job.height.output_size),
        z(row / job.height.output_size % job.depth.output_size),
        plane(row / job.height.output_size / job.depth.output_size) {}

  HWY_INLINE void advance(const Job& job) {
    if (++y < job.height.output_size) return;
    y = 0;
    if (++z < job.depth.output_size) return;
    z = 0;
    ++plane;
  }

  int64_t y;
  int64_t z;
  int64_t plane;
};

// The input rows of a window as one: in `to`, or where it is if there is only one.
template <typename Fold>
HWY_INLINE const float* merge_rows(const Job& job, const RowPlace& place, float* to) {
  const Axis& depth = job.depth;
  const int64_t length = job.input_row();
  const int64_t slice = job.height.input_size * length;
  const float* first = job.input + (place.plane * depth.input_size + depth.first[place.z]) * slice;
  if (HWY_LIKELY(!job.has_depth())) {
    const Lines<Fold> rows(first, length, job.height, place.y);
    if (!Fold::kWeighs && rows.count == 1 && job.channels > 1) return rows.first;
    rows.merge(to);
    return to;
  }
  // The rows of each slice, after the batch, and then the slices.
  float* by_slice = to + job.rows_per_batch() * length;
  for (int64_t k = 0; k < depth.count[place.z]; ++k) {
    Lines<Fold>(first + k * depth.dilation * slice, length, job.height, place.y)
        .merge(by_slice + k * length);
  }
  Lines<Fold> slices(job.input, length, depth, place.z);
  slices.first = by_slice;
  slices.stride = length;
  slices.merge(to);
  return to;
}

// For a row with its channels innermost.
template <typename Fold>
HWY_INLINE void merge_pixels(const float* row, const Axis& axis, int64_t channels, float divisor,
                             float* to) {
  for (int64_t i = 0; i < axis.output_size; ++i, to += channels) {
    const Lines<Fold> pixels(row, channels, axis, i);
    if constexpr (std::is_same_v<Fold, Sum>) {
      const Floats whole = splat(divisor * axis.divisors[i]);
      pixels.merge(to, [whole](Floats sum) HWY_ATTR { return sum / whole; });
    } else {
      pixels.merge(to);
    }
  }
}

// Merged rows of single floats, one after another, and where their results go.
struct Batch {
  const float* rows;
  int64_t count;
  const float* divisors;
  float* to;
};

// Reduces the vector of windows from `i` on, in each row. read(row) gives each window's first
// element.
template <typename Fold, typename Read>
HWY_INLINE void reduce_windows(const Batch& batch, const Axis& axis, int64_t i, const Read& read) {
  const auto count = hn::LoadU(kInts, axis.count + i);
  const auto weight = [&](int32_t k) HWY_ATTR {
    return Fold::kWeighs ? hn::LoadU(kFloats, axis.weights + k * axis.pitch + i) : splat(1);
  };
  const auto is_inside = [&](int32_t k) HWY_ATTR {
    return hn::RebindMask(kFloats, hn::Set(kInts, k) < count);
  };
  for (int64_t r = 0; r < batch.count; ++r) {
    const float* row = batch.rows + r * axis.input_size;
    Floats result =
        hn::IfThenElse(is_inside(0), Fold::begin(read(row), weight(0)), splat(Fold::kEmpty));
    for (int32_t k = 1; k < axis.longest; ++k) {
      row += axis.dilation;
      result = hn::IfThenElse(is_inside(k), Fold::join(result, read(row), weight(k)), result);
    }
    if constexpr (std::is_same_v<Fold, Sum>) {
      result = result / (hn::LoadU(kFloats, axis.divisors + i) * splat(batch.divisors[r]));
    }
    store_up_to(result, batch.to + r * axis.output_size + i, axis.output_size - i);
  }
}

// Gathers are slow, so windows that start within four vectors, as they do for any enlargement and
// for strides up to 4, are read by permuting plain loads.
template <typename Fold>
HWY_INLINE void reduce_vector(const Batch& batch, const Axis& axis, int64_t i) {
  const int32_t start = axis.first[i];
  const auto first = hn::LoadU(kInts, axis.first + i);
  const auto relative = first - hn::Set(kInts, start);
  const auto has_none_of = [&](int32_t bits) HWY_ATTR {
    return hn::RebindMask(kFloats, hn::And(relative, hn::Set(kInts, bits)) == hn::Zero(kInts));
  };
  const auto is_within = [&](int32_t vectors) HWY_ATTR {
    return hn::AllTrue(kFloats, has_none_of(-vectors * kStep));
  };
  const auto lanes = hn::IndicesFromVec(kFloats, hn::And(relative, hn::Set(kInts, kStep - 1)));
  const auto is_in_even_vector = has_none_of(kStep);
  const auto is_in_first_two = has_none_of(2 * kStep);
  const auto from_one = [&](const float* row) HWY_ATTR {
    return hn::TableLookupLanes(hn::LoadU(kFloats, row + start), lanes);
  };
  const auto from_two = [&](const float* row) HWY_ATTR {
    return hn::IfThenElse(is_in_even_vector, from_one(row), from_one(row + kStep));
  };
  const auto from_four = [&](const float* row) HWY_ATTR {
    return hn::IfThenElse(is_in_first_two, from_two(row), from_two(row + 2 * kStep));
  };
  if (kStep == 1 || is_within(1)) return reduce_windows<Fold>(batch, axis, i, from_one);
  if (is_within(2)) return reduce_windows<Fold>(batch, axis, i, from_two);
  if (is_within(4)) return reduce_windows<Fold>(batch, axis, i, from_four);
  reduce_windows<Fold>(batch, axis, i, [&](const float* row) HWY_ATTR {
    return hn::GatherIndex(kFloats, row, first);
  });
}

// Takes a copy of the job, which no store can alias.
template <typename Fold>
void fold_rows(const Job job, int64_t begin, int64_t end, float* buffer) {
  RowPlace place(job, begin);
  for (int64_t row = begin; row < end;) {
    float divisors[Job::kMostRowsPerBatch];
    const Batch batch = {buffer, HWY_MIN(job.rows_per_batch(), end - row), divisors,
                         job.output + row * job.output_row()};
    for (int64_t r = 0; r < batch.count; ++r, place.advance(job)) {
      divisors[r] = job.depth.divisor(place.z) * job.height.divisor(place.y);
      const float* merged = merge_rows<Fold>(job, place, buffer + r * job.input_row());
      if (job.channels > 1)
        merge_pixels<Fold>(merged, job.width, job.channels, divisors[r], batch.to);
    }
    for (int64_t i = 0; job.channels == 1 && i < job.width.output_size; i += kStep) {
      reduce_vector<Fold>(batch, job.width, i);
    }
    row += batch.count;
  }
}

// Calls visit(position) for each place in the windows of an output pixel, in row-major order.
template <typename Visit>
HWY_INLINE void for_each_tap(const Job& job, const RowPlace& place, int64_t x, const Visit& visit) {
  for (int64_t i = 0; i < job.depth.count[place.z]; ++i) {
    const int64_t slice = job.depth.first[place.z] + i * job.depth.dilation;
    for (int64_t j = 0; j < job.height.count[place.y]; ++j) {
      const int64_t row =
          slice * job.height.input_size + job.height.first[place.y] + j * job.height.dilation;
      const int64_t first = row * job.width.input_size + job.width.first[x];
      for (int64_t k = 0; k < job.width.count[x]; ++k) visit(first + k * job.width.dilation);
    }
  }
}

// Finds where the maxima of one pixel are, for as many channels from `c` on as `tag` has lanes.
template <typename Tag>
HWY_INLINE void locate_in_pixel(Tag tag, const Job& job, const RowPlace& place, int64_t x,
                                int64_t at, int64_t c) {
  const hn::RebindToSigned<Tag> ints;
  const float* plane = job.input + place.plane * job.positions() * job.channels + c;
  const auto maxima = hn::LoadU(tag, job.output + at + c);
  auto found = hn::Set(ints, -1);
  for_each_tap(job, place, x, [&](int64_t position) HWY_ATTR {
    const auto values = hn::LoadU(tag, plane + position * job.channels);
    const auto is_first = hn::And(values == maxima, hn::RebindMask(tag, found < hn::Zero(ints)));
    found = hn::IfThenElse(hn::RebindMask(ints, hn::Or(is_first, hn::IsNaN(values))),
                           hn::Set(ints, static_cast<int32_t>(position)), found);
  });
  HWY_ALIGN int32_t positions[hn::MaxLanes(ints)];
  hn::Store(hn::Max(found, hn::Zero(ints)), ints, positions);
  int64_t* to = job.indices + at + c;
  for (size_t lane = 0; lane < hn::MaxLanes(ints); ++lane) to[lane] = positions[lane];
}

void locate_maxima(const Job job, int64_t begin, int64_t end) {
  RowPlace place(job, begin);
  int64_t at = begin * job.output_row();
  for (int64_t row = begin; row < end; ++row, place.advance(job)) {
    for (int64_t x = 0; x < job.width.output_size; ++x, at += job.channels) {
      int64_t c = 0;
      for (; c + kStep <= job.channels; c += kStep) locate_in_pixel(kFloats, job, place, x, at, c);
      for (; c < job.channels; ++c)
        locate_in_pixel(hn::CappedTag<float, 1>(), job, place, x, at, c);
    }
  }
}

void reduce_rows(const Job& job, int64_t begin, int64_t end, float* buffer) {
  // What overruns a row is masked out, but a subnormal there would still be slow.
  if (job.channels == 1) std::memset(buffer, 0, job.buffer_size() * sizeof(float));
  if (job.takes_maximum) {
    fold_rows<Maximum>(job, begin, end, buffer);
    if (job.indices != nullptr) locate_maxima(job, begin, end);
  } else if (job.width.weights != nullptr) {
    fold_rows<WeightedSum>(job, begin, end, buffer);
  } else {
    fold_rows<Sum>(job, begin, end, buffer);
  }
}

}  // namespace

WindowKernel window_kernel() { return reduce_rows; }

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
