#include "sconce/devices/gpu/drivers/cudnn.h"

#include <algorithm>
#include <climits>

#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"

namespace sconce::gpu::cuda {
namespace {

constexpr int kCodesInCategory = 1000;

std::optional<int> type_of(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return kDnnFloat32;
    case DType::kFloat64:
      return kDnnFloat64;
    case DType::kFloat16:
      return kDnnFloat16;
    case DType::kBFloat16:
      return kDnnBFloat16;
    default:
      return std::nullopt;
  }
}

int math_of(const DenseConvolution& convolution) {
  if (element_size(convolution.dtype) == 2) return kDnnTensorCores;
  return convolution.dtype == DType::kFloat32 && !convolution.allows_tf32 ? kDnnExactMath
                                                                          : kDnnDefaultMath;
}

std::vector<int> narrowed(Ints values) { return {values.begin(), values.end()}; }

}  // namespace

absl::StatusOr<Cudnn> Cudnn::open(int /*driver_version*/) {
  SCONCE_ASSIGN_OR_RETURN(SharedLibrary library,
                          SharedLibrary::open({{"libcudnn.so.9", "cudnn64_9.dll"}}));
  Cudnn cudnn;
  DnnApi& api = cudnn.api_;
  SCONCE_CUDNN_FUNCTIONS(SCONCE_BIND_FUNCTION)
  SCONCE_RETURN_IF_ERROR(library.status());
  SCONCE_RETURN_IF_ERROR(cudnn.check(api.create(&cudnn.handle_)));
  return cudnn;
}

bool Cudnn::takes(const DenseConvolution& c, int architecture) {
  const auto fits = [](Ints values) {
    return std::ranges::max(values) <= INT_MAX && std::ranges::min(values) >= 0;
  };
  return type_of(c.dtype) && (c.dtype != DType::kBFloat16 || architecture >= kFirstWithBFloat16) &&
         fits({product(c.x_sizes), product(c.weight_sizes), product(c.y_sizes)}) &&
         fits(c.stride) && fits(c.padding) && fits(c.dilation);
}

absl::Status Cudnn::check(Code code) const {
  if (code == kDnnSuccess) return absl::OkStatus();
  const bool lacks_kernel = code / kCodesInCategory == kDnnNotSupported / kCodesInCategory;
  return make_error(lacks_kernel ? absl::StatusCode::kUnimplemented : absl::StatusCode::kInternal,
                    {"its status is ", api_.get_error_text(code)});
}

// It asks for one algorithm only. Winograd's and the FFT's would leave noise on exact zeros.
absl::Status Cudnn::convolve(const DenseConvolution& c, Handle stream, Workspace workspace) {
  if (stream != stream_) SCONCE_RETURN_IF_ERROR(check(api_.set_stream(handle_, stream)));
  stream_ = stream;

  const int type = *type_of(c.dtype);
  const int rank = static_cast<int>(c.x_sizes.size());
  Descriptors all;
  const auto tensor = [&](Ints sizes) {
    const Handle made = all.make(api_.create_tensor, api_.destroy_tensor);
    const Shape strides =
        c.is_channels_last ? channels_last_strides(sizes) : contiguous_strides(sizes);
    all.note(api_.set_tensor(made, type, rank, narrowed(sizes).data(), narrowed(strides).data()));
    return made;
  };
  Shape bias_sizes(rank, 1);
  bias_sizes[1] = c.y_sizes[1];
  const Handle x = tensor(c.x_sizes);
  const Handle y = tensor(c.y_sizes);
  const Handle bias = tensor(bias_sizes);
  const Handle filter = all.make(api_.create_filter, api_.destroy_filter);
  all.note(api_.set_filter(filter, type, c.is_channels_last ? kDnnChannelsLast : kDnnPlanar, rank,
                           narrowed(c.weight_sizes).data()));
  const Handle window = all.make(api_.create_window, api_.destroy_window);
  all.note(api_.set_window(window, rank - 2, narrowed(c.padding).data(), narrowed(c.stride).data(),
                           narrowed(c.dilation).data(), kDnnCorrelation,
                           type == kDnnFloat64 ? type : kDnnFloat32));
  all.note(api_.set_groups(window, static_cast<int>(c.groups)));
  all.note(api_.set_math(window, math_of(c)));
  const Handle activation = all.make(api_.create_activation, api_.destroy_activation);
  all.note(api_.set_activation(activation, c.has_relu ? kDnnRelu : kDnnIdentity, kDnnKeepsNan, 0));
  SCONCE_RETURN_IF_ERROR(check(all.failure()));

  size_t bytes = 0;
  SCONCE_RETURN_IF_ERROR(
      check(c.is_transposed
                ? api_.get_transposed_workspace_size(handle_, filter, x, window, y,
                                                     kDnnRepeatableSpreading, &bytes)
                : api_.get_workspace_size(handle_, x, filter, window, y, kDnnDirectSums, &bytes)));
  void* const room = pointer_to(bytes == 0 ? 0 : workspace(bytes));
  if (bytes > 0 && room == nullptr) return unimplemented("there is no room for it to work in");
  const void* const one = factor_for(c.dtype, true);
  if (c.is_transposed) {
    return check(api_.convolve_transposed(handle_, one, filter, pointer_to(c.weight), x,
                                          pointer_to(c.x), window, kDnnRepeatableSpreading, room,
                                          bytes, factor_for(c.dtype, false), y, pointer_to(c.y)));
  }
  if (c.bias == 0) {
    return check(api_.convolve(handle_, one, x, pointer_to(c.x), filter, pointer_to(c.weight),
                               window, kDnnDirectSums, room, bytes, factor_for(c.dtype, false), y,
                               pointer_to(c.y)));
  }
  // It wants a residual even where that is scaled by 0, and so not read.
  return check(api_.convolve_and_add(handle_, one, x, pointer_to(c.x), filter, pointer_to(c.weight),
                                     window, kDnnDirectSums, room, bytes,
                                     factor_for(c.dtype, c.residual != 0), y,
                                     pointer_to(c.residual != 0 ? c.residual : c.y), bias,
                                     pointer_to(c.bias), activation, y, pointer_to(c.y)));
}

}  // namespace sconce::gpu::cuda
