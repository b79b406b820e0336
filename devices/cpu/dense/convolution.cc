#include "sconce/devices/prim/convolution.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "sconce/devices/cpu/dense/folding.h"
#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/window_layout.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

WindowAxes axes_of(const prim::Convolution& parameters, const Tensor& x, const Tensor& weight,
                   const Tensor& y) {
  WindowAxes axes;
  const int64_t rank = x.dim() - 2;
  for (int64_t d = 0; d < rank; ++d) {
    axes[3 - rank + d] = {x.size(d + 2),        y.size(d + 2),          weight.size(d + 2),
                          parameters.stride[d], parameters.dilation[d], parameters.padding[d],
                          x.stride(d + 2),      y.stride(d + 2)};
  }
  return axes;
}

// The product for each group of each image, with the input itself as the right operand.
template <typename T>
class GroupProducts {
 public:
  GroupProducts(const Windows& windows, int64_t columns, int64_t x_step, int64_t y_step)
      : groups_(windows.groups),
        channels_(windows.channels()),
        x_stride_(windows.x.stride(0)),
        y_stride_(windows.y.stride(0)) {
    first_.rows = windows.filters();
    first_.columns = columns;
    first_.depth = channels_ * windows.taps();
    first_.left = {elements_of<const T>(windows.weight), first_.depth};
    first_.right = {elements_of<const T>(windows.x), windows.x.stride(1), x_step};
    first_.out = {elements_of<T>(windows.y), windows.y.stride(1), y_step};
    if (windows.bias.defined()) {
      first_.addend = {elements_of<const T>(windows.bias), windows.bias.stride(0), 0};
    }
  }

  Product<T> operator[](int64_t index) const {
    const int64_t image = index < groups_ ? 0 : index / groups_;
    const int64_t group = index - image * groups_;
    Product<T> product = first_;
    product.left.data = first_.left.at(group * first_.rows, 0);
    product.right.data = first_.right.at(group * channels_, 0) + image * x_stride_;
    product.addend.data = first_.addend.at(group * first_.rows, 0);
    product.out.data = first_.out.at(group * first_.rows, 0) + image * y_stride_;
    return product;
  }

 private:
  int64_t groups_;
  int64_t channels_;
  int64_t x_stride_;
  int64_t y_stride_;
  Product<T> first_;
};

absl::StatusOr<Scratch> list_rows(const Windows& windows, const WindowLayout& layout) {
  const int64_t taps = windows.taps();
  const int64_t depth = windows.channels() * taps;
  SCONCE_ASSIGN_OR_RETURN(Scratch scratch, Scratch::allocate(depth * sizeof(int64_t)));
  auto* rows = scratch.slice<int64_t>();
  layout.list_taps(rows);
  if (windows.reverses_taps) std::reverse(rows, rows + taps);
  for (int64_t k = taps; k < depth; ++k) rows[k] = rows[k - taps] + layout.channel_size();
  return scratch;
}

// Holds the copy of one group's channels for each of a number of threads.
template <typename T>
class InputCopies {
 public:
  static absl::StatusOr<InputCopies> create(const WindowLayout& layout, int64_t channels,
                                            int count) {
    SCONCE_ASSIGN_OR_RETURN(const int64_t bytes,
                            count_elements({layout.channel_size(), channels, sizeof(T)}));
    SCONCE_ASSIGN_OR_RETURN(Scratch scratch, Scratch::allocate(bytes + kSlack * sizeof(T), count));
    return InputCopies(layout, channels, count, std::move(scratch));
  }

  // Fills a copy from `input`, whose rows are channels, and returns it.
  const T* fill(ThreadPool* pool, int copy, const Matrix<const T>& input) {
    T* to = scratch_.slice<T>(copy);
    const int64_t size = layout_.channel_size();
    const bool clears = is_cleared_[copy] == 0;
    const auto fill_channels = [&](int64_t begin, int64_t end) {
      for (int64_t channel = begin; channel < end; ++channel) {
        if (clears) std::fill_n(to + channel * size, size, 0);
        layout_.copy_channel(kernels_, input.at(channel, 0), to + channel * size);
      }
    };
    if (pool == nullptr) {
      fill_channels(0, channels_);
    } else {
      parallel_for(pool, channels_, kLeastElementsPerThread / size, fill_channels);
    }
    if (clears) {
      std::fill_n(to + channels_ * size, kSlack, 0);
      is_cleared_[copy] = 1;
    }
    return to;
  }

 private:
  static constexpr int64_t kSlack = 16;  // The last tap's last vector reaches past the end.
  static constexpr int64_t kLeastElementsPerThread = 16384;

  InputCopies(const WindowLayout& layout, int64_t channels, int count, Scratch scratch)
      : layout_(layout), channels_(channels), scratch_(std::move(scratch)), is_cleared_(count, 0) {}

  const ProductKernels<T>& kernels_ = active_product_kernels<T>();
  const WindowLayout& layout_;
  int64_t channels_;
  Scratch scratch_;
  absl::InlinedVector<char, 32> is_cleared_;
};

template <typename T>
absl::Status convolve_windows(ThreadPool* pool, const Windows& windows) {
  SCONCE_ASSIGN_OR_RETURN(const WindowLayout layout,
                          WindowLayout::create(windows.axes, windows.filters()));
  const int threads = thread_count(pool);
  const int64_t count = windows.count();
  // Threads take whole products if there are enough to go round, and else share each in turn.
  const bool shares = count % threads != 0 && count < int64_t{4} * threads;
  SCONCE_ASSIGN_OR_RETURN(auto copies,
                          InputCopies<T>::create(layout, windows.channels(), shares ? 1 : threads));
  SCONCE_ASSIGN_OR_RETURN(const Scratch rows, list_rows(windows, layout));
  const GroupProducts<T> products(windows, layout.columns(), 1, 1);
  const auto with_copy = [&](int64_t index, ThreadPool* copiers, int copy) {
    Product<T> product = products[index];
    product.right = {copies.fill(copiers, copy, product.right)};
    product.right_rows = rows.slice<int64_t>();
    return product;
  };

  Product<T> model = products[0];
  model.right_rows = rows.slice<int64_t>();
  SCONCE_ASSIGN_OR_RETURN(const auto multiplier,
                          Multiplier<T>::create(pool, model, shares ? 1 : count, layout.grid()));
  if (!shares) {
    multiplier.run([&](int64_t index, int thread) { return with_copy(index, nullptr, thread); });
    return absl::OkStatus();
  }
  for (int64_t index = 0; index < count; ++index) {
    const Product<T> product = with_copy(index, pool, 0);
    multiplier.run([&](int64_t, int) { return product; });
  }
  return absl::OkStatus();
}

// The stride from one position to the next, in a contiguous or channels-last tensor.
int64_t position_step(const Tensor& x) { return x.is_contiguous() ? 1 : x.size(1); }

template <typename T>
absl::Status convolve_pointwise(ThreadPool* pool, const Windows& windows) {
  const GroupProducts<T> products(windows, product(windows.y.sizes().subspan(2)),
                                  position_step(windows.x), position_step(windows.y));
  return multiply(pool, products[0], windows.count(),
                  [&](int64_t index, int) { return products[index]; });
}

// All that depends on the type of the elements.
struct Algorithms {
  using Algorithm = absl::Status (*)(ThreadPool* pool, const Windows& windows);

  Algorithm pointwise;
  Algorithm by_windows;
  Algorithm by_folding;
};

template <typename T>
constexpr Algorithms kAlgorithms = {convolve_pointwise<T>, convolve_windows<T>, add_by_folding<T>};

// Narrows an axis of a transposed convolution to the outputs that tap `first` reaches. They lie a
// stride apart, and every `period`-th tap from there reaches the same ones, so on them it is an
// ordinary convolution with its taps reversed. Returns the first of those outputs.
int64_t narrow_to_phase(WindowAxis& axis, int64_t first, int64_t period) {
  const int64_t reach = first * axis.dilation - axis.padding;
  const int64_t start = (reach % axis.stride + axis.stride) % axis.stride;
  axis.outputs = divide_up(std::max<int64_t>(axis.outputs - start, 0), axis.stride);
  axis.taps = divide_up(axis.taps - first, period);
  axis.dilation = axis.dilation * period / axis.stride;
  axis.padding = (reach - start) / axis.stride + (axis.taps - 1) * axis.dilation;
  axis.output_step *= axis.outputs > 1 ? axis.stride : 1;
  axis.stride = 1;
  return start;
}

int64_t period_of(const WindowAxis& axis) {
  return axis.stride / std::gcd(axis.stride, axis.dilation);
}

// `windows` describes the whole transposed convolution, with its weight as [groups, outputs,
// inputs, taps...] in any strides. `phase` counts through the first taps of all axes.
absl::Status convolve_phase(Context& context, const Algorithms& algorithms, Windows windows,
                            int64_t phase) {
  for (int64_t d = -1; d >= 2 - windows.x.dim(); --d) {
    WindowAxis& axis = windows.axes[3 + d];
    const int64_t period = period_of(axis);
    const int64_t phases = std::min(period, axis.taps);
    const int64_t first = phase % phases;
    phase /= phases;
    const int64_t start = narrow_to_phase(axis, first, period);
    if (axis.outputs == 0) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(windows.y, prim::slice(context, windows.y, d, start, INT64_MAX));
    SCONCE_ASSIGN_OR_RETURN(windows.weight,
                            prim::slice(context, windows.weight, d, first, INT64_MAX, period));
  }
  SCONCE_ASSIGN_OR_RETURN(windows.weight, prim::contiguous(context, windows.weight));
  windows.reverses_taps = true;
  return algorithms.by_windows(context.threads, windows);
}

absl::Status fill_with_bias(Context& context, const Tensor& y, const Tensor& bias) {
  if (!bias.defined()) return prim::fill(context, y, 0);
  SCONCE_ASSIGN_OR_RETURN(const Tensor channels_last, prim::move_dim(context, y, 1, -1));
  return prim::copy(context, channels_last, bias);
}

absl::Status convolve_transposed(Context& context, const Algorithms& algorithms, Windows windows) {
  if (suits_folding(windows)) {
    SCONCE_RETURN_IF_ERROR(fill_with_bias(context, windows.y, windows.bias));
    return algorithms.by_folding(context.threads, windows);
  }
  Shape sizes = to_shape(windows.weight.sizes());
  sizes[0] /= windows.groups;
  sizes.insert(sizes.begin(), windows.groups);
  SCONCE_ASSIGN_OR_RETURN(windows.weight, prim::view(context, windows.weight, sizes));
  SCONCE_ASSIGN_OR_RETURN(windows.weight, prim::transpose(context, windows.weight, 1, 2));
  int64_t phases = 1;
  bool reaches_all = true;
  for (const WindowAxis& axis : windows.axes) {
    const int64_t count = std::min(period_of(axis), axis.taps);
    phases *= count;
    reaches_all &= count == axis.stride;
  }
  if (!reaches_all) SCONCE_RETURN_IF_ERROR(fill_with_bias(context, windows.y, windows.bias));
  for (int64_t phase = 0; phase < phases; ++phase) {
    SCONCE_RETURN_IF_ERROR(convolve_phase(context, algorithms, windows, phase));
  }
  return absl::OkStatus();
}

bool is_pointwise(const WindowAxes& axes) {
  return std::all_of(axes.begin(), axes.end(), [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.inputs == axis.outputs;
  });
}

absl::Status convolve_images(Context& context, const Algorithms& algorithms,
                             const prim::Convolution& parameters, Windows windows) {
  const Tensor y = windows.y;
  if (!parameters.transposed && is_pointwise(axes_of(parameters, windows.x, windows.weight, y))) {
    if (windows.x.strides() != channels_last_strides(windows.x.sizes())) {
      SCONCE_ASSIGN_OR_RETURN(windows.x, prim::contiguous(context, windows.x));
    }
    return algorithms.pointwise(context.threads, windows);
  }

  // Windows are read and written along lines, which channels-last tensors do not keep together.
  SCONCE_ASSIGN_OR_RETURN(windows.x, prim::contiguous(context, windows.x));
  if (!y.is_contiguous()) {
    SCONCE_ASSIGN_OR_RETURN(windows.y, prim::empty(context, y.sizes(), y.dtype(), y.device()));
  }
  windows.axes = axes_of(parameters, windows.x, windows.weight, windows.y);
  SCONCE_RETURN_IF_ERROR(parameters.transposed ? convolve_transposed(context, algorithms, windows)
                                               : algorithms.by_windows(context.threads, windows));
  return y.is_contiguous() ? absl::OkStatus() : prim::copy(context, y, windows.y);
}

// Whether the images are too small to fill the vectors, or to repay reading the weights for each.
bool has_many_small_images(const prim::Convolution& parameters, const Windows& windows) {
  constexpr int64_t kMostPositions = 50;
  constexpr int64_t kLeastWeights = 512;
  const int64_t batch = windows.x.size(0);
  const int64_t positions =
      product((parameters.transposed ? windows.x : windows.y).sizes().subspan(2));
  return batch > 1 && windows.x.dim() < 5 && positions <= std::min(kMostPositions, 8 * batch) &&
         windows.weight.numel() / windows.groups >= kLeastWeights;
}

// A view of `x` as one image, whose last spatial dimension is the batch.
absl::StatusOr<Tensor> with_batch_last(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor moved, prim::move_dim(context, x, 0, -1));
  return prim::unsqueeze(context, moved, 0);
}

absl::Status convolve_as_one_image(Context& context, const Algorithms& algorithms,
                                   prim::Convolution parameters, Windows windows) {
  const int64_t last = windows.x.dim() - 2;
  parameters.stride[last] = parameters.dilation[last] = 1;
  parameters.padding[last] = 0;
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, with_batch_last(context, windows.y));
  SCONCE_ASSIGN_OR_RETURN(windows.y, prim::empty(context, y.sizes(), y.dtype(), y.device()));
  SCONCE_ASSIGN_OR_RETURN(windows.x, with_batch_last(context, windows.x));
  SCONCE_ASSIGN_OR_RETURN(windows.x, prim::contiguous(context, windows.x));
  SCONCE_ASSIGN_OR_RETURN(windows.weight, prim::unsqueeze(context, windows.weight, -1));
  SCONCE_RETURN_IF_ERROR(convolve_images(context, algorithms, parameters, windows));
  return prim::copy(context, y, windows.y);
}

absl::Status convolve(Context& context, const Algorithms& algorithms, const Launch& launch) {
  const prim::Convolution& parameters = *launch.as<prim::Convolution>();
  const Tensor& y = launch.outputs[0];
  Windows windows = {launch.inputs[0], launch.inputs[1], launch.inputs[2], y, parameters.groups};
  if (windows.x.numel() == 0) return fill_with_bias(context, y, windows.bias);
  SCONCE_ASSIGN_OR_RETURN(windows.weight, prim::contiguous(context, windows.weight));
  return has_many_small_images(parameters, windows)
             ? convolve_as_one_image(context, algorithms, parameters, std::move(windows))
             : convolve_images(context, algorithms, parameters, std::move(windows));
}

template <typename T>
absl::Status convolve_in(Context& context, const Launch& launch) {
  return convolve(context, kAlgorithms<T>, launch);
}

}  // namespace

absl::Status run_convolution(Context& context, const Launch& launch) {
  return run_typed(context, launch,
                   {convolve_in<float>, convolve_in<double>, convolve_in<uint64_t>});
}

}  // namespace sconce::cpu
