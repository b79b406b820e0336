#include "sconce/devices/cpu/quantized/byte_image.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr int64_t kElementsPerTask = 1 << 16;

bool is_ready(const LayerShape& shape, int64_t channel_stride) {
  const auto needs_nothing = [](const LayerAxis& axis) {
    return axis.padding == 0 && axis.spacing == 1 && axis.reach() <= axis.input_size;
  };
  return channel_stride == 1 && shape.in == shape.padded_in && shape.in > 0 &&
         std::all_of(std::begin(shape.axes), std::end(shape.axes), needs_nothing);
}

// The input's element at `position`, or -1 if none is there.
int64_t element_at(const LayerAxis& axis, int64_t position) {
  const int64_t offset = position - axis.padding;
  const bool exists = offset >= 0 && offset % axis.spacing == 0;
  return exists && offset / axis.spacing < axis.input_size ? offset / axis.spacing : -1;
}

// Writes one line of the image from the input's elements along the last axis.
void copy_line(const LayerShape& shape, int64_t channel_stride, const uint8_t* from,
               uint8_t zero_point, absl::Span<uint8_t> line) {
  const LayerAxis& axis = shape.axes[LayerShape::kAxes - 1];
  const auto count_before = [&axis](int64_t position) {
    const int64_t count = (position - axis.padding + axis.spacing - 1) / axis.spacing;
    return std::clamp<int64_t>(count, 0, axis.input_size);
  };
  const int64_t first = count_before(0);
  const int64_t count = count_before(axis.reach()) - first;
  const int64_t pixel = shape.groups * shape.padded_in;
  const int64_t from_step = axis.input_stride;
  const int64_t to_step = axis.spacing * pixel;
  const bool is_one_copy = count > 0 && channel_stride == 1 && shape.in == shape.padded_in &&
                           from_step == pixel && to_step == pixel;
  if (!is_one_copy) std::memset(line.data(), zero_point, line.size());
  if (count <= 0) return;
  from += first * from_step;
  uint8_t* to = line.data() + (first * axis.spacing + axis.padding) * pixel;
  if (is_one_copy) {
    std::fill(line.data(), to, zero_point);
    std::fill(std::copy_n(from, count * pixel, to), line.data() + line.size(), zero_point);
    return;
  }
  constexpr int64_t kShortestCopy = 8;
  for (int64_t group = 0; group < shape.groups; ++group) {
    const uint8_t* source = from + group * shape.in * channel_stride;
    uint8_t* target = to + group * shape.padded_in;
    if (channel_stride == 1 && shape.in >= kShortestCopy) {
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(target + i * to_step, source + i * from_step, shape.in);
      }
      continue;
    }
    for (int64_t c = 0; c < shape.in; ++c, source += channel_stride, ++target) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) target[i * to_step] = source[i * from_step];
    }
  }
}

}  // namespace

absl::StatusOr<ByteImage> ByteImage::make(ThreadPool* threads, const IntegerKernels& kernels,
                                          const LayerShape& shape, const Tensor& x,
                                          const prim::IntegerLayer& layer) {
  ByteImage image;
  image.data_ = x.data<uint8_t>();
  image.size_ = storage_extent(x);
  image.quantization_ = layer.input;
  for (int d = 0; d < LayerShape::kAxes; ++d) image.strides_[d] = shape.axes[d].input_stride;
  if (x.dtype() == DType::kFloat32) {
    SCONCE_RETURN_IF_ERROR(image.quantize(threads, kernels, x, layer.reduces_range));
  }
  if (!is_ready(shape, x.stride(1))) {
    SCONCE_RETURN_IF_ERROR(image.spread(threads, shape, x.stride(1)));
  }
  return image;
}

absl::Status ByteImage::quantize(ThreadPool* threads, const IntegerKernels& kernels,
                                 const Tensor& x, bool reduces_range) {
  const float* values = x.data<float>();
  FloatRange range = {0, 0};
  std::mutex mutex;
  parallel_for(threads, size_, kElementsPerTask, [&](int64_t begin, int64_t end) {
    const FloatRange part = kernels.find_range(values + begin, end - begin);
    const std::lock_guard lock(mutex);
    // Both keep their first operand if either is NaN.
    range = std::isnan(part.min)
                ? part
                : FloatRange{std::min(range.min, part.min), std::max(range.max, part.max)};
  });
  quantization_ =
      prim::choose_quantization(range.min, range.max, 0, reduces_range ? INT8_MAX : UINT8_MAX);

  SCONCE_ASSIGN_OR_RETURN(memory_, Scratch::allocate(size_));
  uint8_t* bytes = memory_->slice<uint8_t>();
  const float inverse_scale = 1 / static_cast<float>(quantization_.scale);
  parallel_for(threads, size_, kElementsPerTask, [&](int64_t begin, int64_t end) {
    kernels.quantize(values + begin, end - begin, inverse_scale,
                     static_cast<float>(quantization_.zero_point), bytes + begin);
  });
  data_ = bytes;
  return absl::OkStatus();
}

absl::Status ByteImage::spread(ThreadPool* threads, const LayerShape& shape,
                               int64_t channel_stride) {
  Shape sizes;
  for (const LayerAxis& axis : shape.axes) sizes.push_back(axis.reach());
  sizes.push_back(shape.groups * shape.padded_in);
  SCONCE_ASSIGN_OR_RETURN(size_, count_elements(sizes));
  std::copy_n(contiguous_strides(sizes).begin(), LayerShape::kAxes, strides_);
  SCONCE_ASSIGN_OR_RETURN(Scratch memory, Scratch::allocate(std::max<int64_t>(size_, 1)));
  uint8_t* bytes = memory.slice<uint8_t>();

  const int64_t length = sizes[3] * sizes[4];
  const auto zero_point = static_cast<uint8_t>(quantization_.zero_point);
  const auto fill_lines = [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      int64_t offset = 0;
      int64_t rest = line;
      for (int d = 2; d >= 0 && offset >= 0; rest /= sizes[d--]) {
        const int64_t element = element_at(shape.axes[d], rest % sizes[d]);
        offset = element < 0 ? -1 : offset + element * shape.axes[d].input_stride;
      }
      const absl::Span<uint8_t> target(bytes + line * length, length);
      if (offset < 0) {
        std::memset(target.data(), zero_point, length);
      } else {
        copy_line(shape, channel_stride, data_ + offset, zero_point, target);
      }
    }
  };
  if (size_ > 0) parallel_for(threads, size_ / length, kElementsPerTask / length + 1, fill_lines);
  data_ = bytes;
  memory_ = std::move(memory);
  return absl::OkStatus();
}

}  // namespace sconce::cpu
