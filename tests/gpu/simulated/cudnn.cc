// Stands in for cuDNN's convolutions.
#include <array>
#include <map>

#include "sconce/devices/gpu/drivers/library_api.h"
#include "sconce/devices/scalar.h"
#include "sconce/tests/gpu/simulated/driver.h"

namespace sconce::gpu::cuda {
namespace {

constexpr Code kBadParameter = 2000;
constexpr size_t kWorkspaceBytes = 4096;

// Two axes get a third, of size 1.
using Point = std::array<int64_t, 5>;

struct Array {
  DType dtype() const {
    return type == kDnnFloat32   ? DType::kFloat32
           : type == kDnnFloat64 ? DType::kFloat64
           : type == kDnnFloat16 ? DType::kFloat16
                                 : DType::kBFloat16;
  }
  char* at(const void* first, const Point& point) const {
    int64_t position = 0;
    for (size_t d = 0; d < point.size(); ++d) position += point[d] * strides[d];
    return static_cast<char*>(const_cast<void*>(first)) + position * element_size(dtype());
  }
  double get(const void* first, const Point& point) const {
    return Scalar::load(dtype(), at(first, point)).to_double();
  }

  int type = 0;
  Point sizes = {1, 1, 1, 1, 1};
  Point strides = {};
};

struct Window {
  Point padding = {};
  Point stride = {1, 1, 1, 1, 1};
  Point dilation = {1, 1, 1, 1, 1};
  int64_t groups = 1;
};

template <typename T>
T& as(Handle handle) {
  return *static_cast<T*>(handle);
}

template <typename T>
Code destroy(Handle handle) {
  delete &as<T>(handle);
  return kDnnSuccess;
}

// Returns false after the last.
bool advance(Point& point, const Point& sizes, size_t first = 0) {
  for (size_t d = point.size(); d-- > first; point[d] = 0) {
    if (++point[d] < sizes[d]) return true;
  }
  return false;
}

struct Convolving {
  bool is_valid() const {
    bool holds = x.type == y.type && weight.type == y.type && x.sizes[0] == y.sizes[0] &&
                 weight.sizes[0] == y.sizes[1] && x.sizes[1] == weight.sizes[1] * window.groups;
    for (size_t d = 2; d < 5; ++d) {
      holds &= y.sizes[d] ==
               (x.sizes[d] + 2 * window.padding[d] - window.dilation[d] * (weight.sizes[d] - 1) -
                1) / window.stride[d] +
                   1;
    }
    return holds;
  }

  // Gives the elements of x and the weight that meet in an element of y.
  void for_each_term(const Point& out,
                     const std::function<void(const Point&, const Point&)>& visit) const {
    Point tap = {out[1]};
    do {
      Point in = {out[0], out[1] / (y.sizes[1] / window.groups) * weight.sizes[1] + tap[1]};
      bool is_inside = true;
      for (size_t d = 2; d < 5; ++d) {
        in[d] = out[d] * window.stride[d] + tap[d] * window.dilation[d] - window.padding[d];
        is_inside &= in[d] >= 0 && in[d] < x.sizes[d];
      }
      if (is_inside) visit(in, tap);
    } while (advance(tap, weight.sizes, 1));
  }

  double sum_at(const Point& out) const {
    double sum = 0;
    for_each_term(out, [&](const Point& in, const Point& tap) {
      sum += x.get(x_data, in) * weight.get(weight_data, tap);
    });
    return sum;
  }

  // From y back to x.
  void spread(const void* y_data) const {
    std::map<Point, double> sums;
    Point point = {};
    do {
      for_each_term(point, [&](const Point& in, const Point& tap) {
        sums[in] += y.get(y_data, point) * weight.get(weight_data, tap);
      });
    } while (advance(point, y.sizes));
    do {
      Scalar(sums[point]).store(x.dtype(), x.at(x_data, point));
    } while (advance(point, x.sizes));
  }

  Code launch(Handle handle, void* y_data,
              std::function<double(double, const Point&)> finish) const {
    if (!is_valid()) return kBadParameter;
    return enqueue(as<Handle>(handle), [*this, y_data, finish] {
      Point out = {};
      do {
        Scalar(finish(sum_at(out), out)).store(y.dtype(), y.at(y_data, out));
      } while (advance(out, y.sizes));
    });
  }

  double factor(const void* given) const {
    return Scalar::load(y.type == kDnnFloat64 ? DType::kFloat64 : DType::kFloat32, given)
        .to_double();
  }

  Array x, weight, y;
  Window window;
  const void* x_data;
  const void* weight_data;
};

}  // namespace

extern "C" {

SCONCE_CUDNN_FUNCTIONS(SCONCE_DECLARE_SYMBOL)

// A handle holds its stream.
Code cudnnCreate(Handle* handle) {
  return fails(__func__) ? kBadParameter : give(handle, new Handle());
}
const char* cudnnGetErrorString(Code) { return "a simulated error"; }
Code cudnnSetStream(Handle handle, Handle stream) { return give(&as<Handle>(handle), stream); }

Code cudnnCreateTensorDescriptor(Handle* made) { return give(made, new Array()); }
Code cudnnSetTensorNdDescriptor(Handle handle, int type, int rank, const int* sizes,
                                const int* strides) {
  if (rank < 4 || rank > 5) return kDnnNotSupported;
  std::copy_n(sizes, rank, as<Array>(handle).sizes.begin());
  std::copy_n(strides, rank, as<Array>(handle).strides.begin());
  return give(&as<Array>(handle).type, type);
}
Code cudnnDestroyTensorDescriptor(Handle handle) { return destroy<Array>(handle); }

Code cudnnCreateFilterDescriptor(Handle* made) { return give(made, new Array()); }
Code cudnnSetFilterNdDescriptor(Handle handle, int type, int layout, int rank, const int* sizes) {
  Array& filter = as<Array>(handle);
  std::copy_n(sizes, rank, filter.sizes.begin());
  int64_t stride = 1;
  for (const int64_t d : layout == kDnnPlanar ? Point{4, 3, 2, 1, 0} : Point{1, 4, 3, 2, 0}) {
    filter.strides[d] = std::exchange(stride, stride * filter.sizes[d]);
  }
  return give(&filter.type, type);
}
Code cudnnDestroyFilterDescriptor(Handle handle) { return destroy<Array>(handle); }

Code cudnnCreateConvolutionDescriptor(Handle* made) { return give(made, new Window()); }
Code cudnnSetConvolutionNdDescriptor(Handle handle, int axes, const int* padding, const int* stride,
                                     const int* dilation, int mode, int) {
  std::copy_n(padding, axes, as<Window>(handle).padding.begin() + 2);
  std::copy_n(stride, axes, as<Window>(handle).stride.begin() + 2);
  std::copy_n(dilation, axes, as<Window>(handle).dilation.begin() + 2);
  return mode == kDnnCorrelation ? kDnnSuccess : kBadParameter;
}
Code cudnnSetConvolutionGroupCount(Handle handle, int groups) {
  return give(&as<Window>(handle).groups, groups);
}
Code cudnnSetConvolutionMathType(Handle, int) { return kDnnSuccess; }
Code cudnnDestroyConvolutionDescriptor(Handle handle) { return destroy<Window>(handle); }

Code cudnnCreateActivationDescriptor(Handle* made) { return give(made, new int()); }
Code cudnnSetActivationDescriptor(Handle handle, int kind, int, double) {
  return give(&as<int>(handle), kind);
}
Code cudnnDestroyActivationDescriptor(Handle handle) { return destroy<int>(handle); }

Code cudnnGetConvolutionForwardWorkspaceSize(Handle, Handle, Handle, Handle, Handle, int,
                                             size_t* bytes) {
  return give(bytes, kWorkspaceBytes);
}

Code cudnnConvolutionForward(Handle handle, const void* alpha, Handle x, const void* x_data,
                             Handle weight, const void* weight_data, Handle window, int,
                             void* workspace, size_t, const void* beta, Handle y, void* y_data) {
  const Convolving work = {as<Array>(x), as<Array>(weight), as<Array>(y), as<Window>(window),
                           x_data,       weight_data};
  if (fails(__func__) || !is_allocated(workspace, kWorkspaceBytes) || work.factor(beta) != 0)
    return kBadParameter;
  return work.launch(handle, y_data, [scale = work.factor(alpha)](double sum, const Point&) {
    return scale * sum;
  });
}

Code cudnnGetConvolutionBackwardDataWorkspaceSize(Handle, Handle, Handle, Handle, Handle, int,
                                                  size_t* bytes) {
  return give(bytes, kWorkspaceBytes);
}

Code cudnnConvolutionBackwardData(Handle handle, const void* alpha, Handle weight,
                                  const void* weight_data, Handle y, const void* y_data,
                                  Handle window, int, void* workspace, size_t, const void* beta,
                                  Handle x, void* x_data) {
  const Convolving work = {as<Array>(x), as<Array>(weight), as<Array>(y), as<Window>(window),
                           x_data,       weight_data};
  if (fails(__func__) || !is_allocated(workspace, kWorkspaceBytes) || !work.is_valid() ||
      work.factor(alpha) != 1 || work.factor(beta) != 0)
    return kBadParameter;
  return enqueue(as<Handle>(handle), [work, y_data] { work.spread(y_data); });
}

Code cudnnConvolutionBiasActivationForward(Handle handle, const void* alpha, Handle x,
                                           const void* x_data, Handle weight,
                                           const void* weight_data, Handle window, int,
                                           void* workspace, size_t, const void* kept, Handle z,
                                           const void* z_data, Handle bias, const void* bias_data,
                                           Handle activation, Handle y, void* y_data) {
  const Convolving work = {as<Array>(x), as<Array>(weight), as<Array>(y), as<Window>(window),
                           x_data,       weight_data};
  if (fails(__func__) || !is_allocated(workspace, kWorkspaceBytes)) return kBadParameter;
  if (work.y.type != kDnnFloat32 && work.y.type != kDnnFloat16) return kDnnNotSupported;
  return work.launch(handle, y_data,
                     [=, scale = work.factor(alpha), kept = work.factor(kept), z = as<Array>(z),
                      bias = as<Array>(bias),
                      has_relu = as<int>(activation) == kDnnRelu](double sum, const Point& out) {
                       sum = scale * sum + (kept == 0 ? 0 : kept * z.get(z_data, out)) +
                             bias.get(bias_data, {0, out[1]});
                       return has_relu && sum < 0 ? 0 : sum;
                     });
}

}  // extern "C"

}  // namespace sconce::gpu::cuda
