#include "sconce/devices/cpu/spatial/window_runner.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr int64_t kElementsPerTask = 1 << 15;

// Whether to work with the channels innermost. A result of one pixel suits either layout.
bool works_channels_last(const Tensor& input, const Tensor& output) {
  if (!output.is_contiguous()) return true;
  return product(output.sizes().subspan(2)) == 1 && !input.is_contiguous() && input.stride(1) == 1;
}

// `x` if it has that dtype and layout, else an uninitialised tensor that does.
absl::StatusOr<Tensor> stand_in(Context& context, const Tensor& x, DType dtype,
                                bool channels_last) {
  const Shape strides =
      channels_last ? channels_last_strides(x.sizes()) : contiguous_strides(x.sizes());
  bool suits = x.dtype() == dtype;
  for (int64_t d = 0; d < x.dim(); ++d) suits &= x.size(d) == 1 || x.stride(d) == strides[d];
  if (suits) return x;
  return prim::empty_strided(context, x.sizes(), strides, dtype, x.device());
}

// Prepares floats for the cast to an 8-bit integer, which would truncate and wrap.
void round_to_bytes(const Tensor& values, DType dtype) {
  const float lowest = dtype == DType::kInt8 ? INT8_MIN : 0;
  float* data = values.data<float>();
  for (int64_t i = 0; i < values.numel(); ++i) {
    data[i] = std::clamp(std::floor(data[i] + 0.5F), lowest, lowest + UINT8_MAX);
  }
}

template <typename T>
struct Maximum {
  T value = std::is_integral_v<T> ? std::numeric_limits<T>::lowest()
                                  : -std::numeric_limits<T>::infinity();
  int64_t index = -1;

  void add(T element, T weight, int64_t position) {
    if (index >= 0 && element <= value) return;
    if (std::isnan(value) && !std::isnan(element)) return;
    value = element;
    index = position;
  }
  void store(const WindowJob<T>& job, int64_t at, T divisor) const {
    job.output[at] = value;
    if (job.indices != nullptr) job.indices[at] = std::max<int64_t>(index, 0);
  }
};

template <typename T>
struct Sum {
  uint64_t total = 0;  // Of integers, which wrap.

  void add(T element, T weight, int64_t position) { total += element * weight; }
  void store(const WindowJob<T>& job, int64_t at, T divisor) const {
    job.output[at] = divisor == -1 ? static_cast<T>(-total) : static_cast<T>(total) / divisor;
  }
};

template <typename Fold, typename T>
Fold fold_window(const WindowJob<T>& job, const T* plane, int64_t z, int64_t y, int64_t x) {
  const auto& [depth, height, width] = std::tie(job.depth, job.height, job.width);
  Fold fold;
  for (int64_t i = 0; i < depth.count[z]; ++i) {
    const int64_t slice = depth.first[z] + i * depth.dilation;
    for (int64_t j = 0; j < height.count[y]; ++j) {
      const int64_t row = slice * height.input_size + height.first[y] + j * height.dilation;
      const T weight = depth.weight(z, i) * height.weight(y, j);
      for (int64_t k = 0; k < width.count[x]; ++k) {
        const int64_t position = row * width.input_size + width.first[x] + k * width.dilation;
        fold.add(plane[position * job.channels], weight * width.weight(x, k), position);
      }
    }
  }
  return fold;
}

// One element at a time, for the jobs that the vector kernels do not take.
template <typename Fold, typename T>
void fold_rows(const WindowJob<T>& job, int64_t begin, int64_t end) {
  const int64_t plane_size = job.positions() * job.channels;
  for (int64_t row = begin; row < end; ++row) {
    const int64_t y = row % job.height.output_size;
    const int64_t slice = row / job.height.output_size;
    const int64_t z = slice % job.depth.output_size;
    const T* plane = job.input + slice / job.depth.output_size * plane_size;
    int64_t at = row * job.output_row();
    for (int64_t x = 0; x < job.width.output_size; ++x) {
      const T divisor = job.depth.divisor(z) * job.height.divisor(y) * job.width.divisor(x);
      for (int64_t channel = 0; channel < job.channels; ++channel) {
        fold_window<Fold>(job, plane + channel, z, y, x).store(job, at++, divisor);
      }
    }
  }
}

// Whether output position i has the window of the one before it, as in an enlarged picture.
bool repeats_window(const AxisWindows<double>& axis, int64_t i) {
  return i > 0 && axis.weights == nullptr && axis.divisors == nullptr &&
         axis.first[i] == axis.first[i - 1] && axis.count[i] == axis.count[i - 1];
}

// Joins the input rows of each output row first, so that windows share that work.
template <bool kTakesMaximum>
void fold_double_rows(const WindowJob<double>& job, int64_t begin, int64_t end,
                      double* __restrict joined) {
  constexpr double kStart = kTakesMaximum ? -std::numeric_limits<double>::infinity() : 0;
  const auto join = [](double total, double x, double weight) {
    if constexpr (kTakesMaximum) return std::isnan(x) ? x : std::max(total, x);
    return total + x * weight;
  };
  const auto [depth, height, width] = std::make_tuple(job.depth, job.height, job.width);
  const int64_t length = job.input_row();
  const int64_t channels = job.channels;
  for (int64_t row = begin; row < end; ++row) {
    double* out = job.output + row * job.output_row();
    const int64_t y = row % height.output_size;
    if (row > begin && repeats_window(height, y)) {
      std::copy(out - job.output_row(), out, out);
      continue;
    }
    const int64_t z = row / height.output_size % depth.output_size;
    const int64_t plane = row / height.output_size / depth.output_size;
    std::fill_n(joined, length, kStart);
    for (int64_t i = 0; i < depth.count[z]; ++i) {
      const int64_t slice = plane * depth.input_size + depth.first[z] + i * depth.dilation;
      for (int64_t j = 0; j < height.count[y]; ++j) {
        const double* line =
            job.input +
            (slice * height.input_size + height.first[y] + j * height.dilation) * length;
        const double weight = depth.weight(z, i) * height.weight(y, j);
        for (int64_t k = 0; k < length; ++k) joined[k] = join(joined[k], line[k], weight);
      }
    }
    const double outer_divisor = depth.divisor(z) * height.divisor(y);
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t x = 0; x < width.output_size; ++x) {
        const double* first = joined + width.first[x] * channels + channel;
        double total = kStart;
        for (int64_t k = 0; k < width.count[x]; ++k)
          total = join(total, first[k * width.dilation * channels], width.weight(x, k));
        out[x * channels + channel] =
            width.divisors == nullptr ? total : total / (outer_divisor * width.divisor(x));
      }
    }
  }
}

template <typename T>
absl::Status run_with_buffers(Context& context, const WindowJob<T>& job, int64_t rows,
                              int64_t rows_per_task,
                              void (*reduce_rows)(const WindowJob<T>&, int64_t, int64_t, T*)) {
  const int64_t tasks = (rows + rows_per_task - 1) / rows_per_task;
  ThreadPool* threads = tasks > 1 ? context.threads : nullptr;
  SCONCE_ASSIGN_OR_RETURN(const Scratch buffers,
                          Scratch::allocate(job.buffer_size() * sizeof(T), thread_count(threads)));
  run_tasks(threads, tasks, [&](int64_t task, int thread) {
    if (is_interrupted()) return;
    const int64_t begin = task * rows_per_task;
    reduce_rows(job, begin, std::min(begin + rows_per_task, rows),
                buffers.template slice<T>(thread));
  });
  return absl::OkStatus();
}

}  // namespace

template <typename T>
WindowRunner<T>::WindowRunner(const Launch& launch, bool takes_maximum) : launch_(launch) {
  job_.takes_maximum = takes_maximum;
}

template <typename T>
AxisWindows<T>& WindowRunner<T>::axis(int64_t d) {
  const int64_t from_last = launch_.inputs[0].dim() - 3 - d;
  if (from_last == 0) return job_.width;
  return from_last == 1 ? job_.height : job_.depth;
}

template <typename T>
absl::StatusOr<WindowTables<T>> WindowRunner<T>::add_axis(int64_t d, int64_t dilation,
                                                          int64_t weights_per_window) {
  const int64_t size = launch_.outputs[0].size(d + 2);
  const int64_t pitch = (size + kWidestVector - 1) / kWidestVector * kWidestVector;
  const int64_t numbers = std::max<int64_t>(weights_per_window, 1) * pitch;
  const size_t bytes = numbers * sizeof(T) + 2 * pitch * sizeof(int32_t);
  SCONCE_ASSIGN_OR_RETURN(const Scratch memory, Scratch::allocate(bytes));
  tables_[d] = memory;
  auto* first = memory.slice<int32_t>();
  std::memset(first, 0, bytes);
  T* rest = memory.slice<T>() + 2 * pitch * sizeof(int32_t) / sizeof(T);
  const bool is_average = weights_per_window == 0 && !job_.takes_maximum;
  const WindowTables<T> tables = {pitch, first, first + pitch,
                                  weights_per_window > 0 ? rest : nullptr,
                                  is_average ? rest : nullptr};
  axis(d) = {.input_size = launch_.inputs[0].size(d + 2),
             .output_size = size,
             .pitch = pitch,
             .dilation = dilation,
             .first = tables.first,
             .count = tables.count,
             .weights = tables.weights,
             .divisors = tables.divisors};
  return tables;
}

template <typename T>
absl::Status WindowRunner<T>::compute(Context& context, int64_t rows) {
  const int64_t input_per_row = job_.input_row() * job_.depth.longest * job_.height.longest;
  const int64_t rows_per_task = kElementsPerTask / (input_per_row + job_.output_row()) + 1;
  if constexpr (std::is_same_v<T, float>) {
    if (job_.indices == nullptr || job_.positions() <= INT32_MAX) {
      return run_with_buffers(context, job_, rows, rows_per_task,
                              SCONCE_FOR_ACTIVE_ISA(window_kernel()));
    }
  } else if constexpr (std::is_same_v<T, double>) {
    if (job_.indices == nullptr) {
      return run_with_buffers(
          context, job_, rows, rows_per_task,
          job_.takes_maximum ? fold_double_rows<true> : fold_double_rows<false>);
    }
  }
  const auto fold = [&](int64_t begin, int64_t end) {
    if (job_.takes_maximum) return fold_rows<Maximum<T>>(job_, begin, end);
    if constexpr (std::is_integral_v<T>) fold_rows<Sum<T>>(job_, begin, end);
  };
  parallel_for(context.threads, rows, rows_per_task, [&](int64_t begin, int64_t end) {
    until_interrupted(begin, end, rows_per_task, fold);
  });
  return absl::OkStatus();
}

template <typename T>
absl::Status WindowRunner<T>::run(Context& context) {
  const Tensor& input = launch_.inputs[0];
  const Tensor& output = launch_.outputs[0];
  for (int64_t d = 0; d < input.dim() - 2; ++d) {
    AxisWindows<T>& windows = axis(d);
    const int64_t size = windows.output_size;
    windows.longest = std::max(*std::max_element(windows.count, windows.count + size), 1);
    // The empty windows that fill the last vector start beside the real ones, to spare a gather.
    auto* first = tables_[d]->template slice<int32_t>();
    std::fill(first + size, first + windows.pitch, first[size - 1]);
  }

  const bool channels_last = works_channels_last(input, output);
  SCONCE_ASSIGN_OR_RETURN(const Tensor from,
                          stand_in(context, input, dtype_of<T>(), channels_last));
  SCONCE_ASSIGN_OR_RETURN(const Tensor to, stand_in(context, output, dtype_of<T>(), channels_last));
  if (!from.is_same(input)) SCONCE_RETURN_IF_ERROR(prim::copy(context, from, input));
  job_.channels = channels_last ? input.size(1) : 1;
  job_.input = from.data<T>();
  job_.output = to.data<T>();
  if (launch_.outputs.size() > 1 && launch_.outputs[1].defined()) {
    job_.indices = launch_.outputs[1].template data<int64_t>();
  }
  SCONCE_RETURN_IF_ERROR(compute(context, output.numel() / job_.output_row()));

  if (to.is_same(output)) return absl::OkStatus();
  if (job_.width.weights != nullptr && is_integer(output.dtype())) {
    round_to_bytes(to, output.dtype());
  }
  return prim::copy(context, output, to);
}

template class WindowRunner<float>;
template class WindowRunner<double>;
template class WindowRunner<int64_t>;

}  // namespace sconce::cpu
