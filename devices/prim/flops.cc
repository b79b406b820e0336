#include "sconce/devices/prim/flops.h"

#include "sconce/devices/prim/convolution.h"

namespace sconce::prim {

double count_flops(const Launch& launch) {
  const Tensors in = launch.inputs;
  const auto twice = [](const Tensor& tensor, int64_t each) {
    return 2 * static_cast<double>(tensor.numel()) * static_cast<double>(each);
  };
  switch (launch.primitive) {
    case Primitive::kMatmul:
      return twice(launch.outputs[0], in[0].size(-1));
    case Primitive::kConvolution:
      return twice(launch.as<Convolution>()->transposed ? in[0] : launch.outputs[0],
                   product(in[1].sizes().subspan(1)));
    case Primitive::kAttention:
      return twice(in[0], in[1].size(2)) + twice(launch.outputs[0], in[1].size(2));
    case Primitive::kRecurrent:
      return twice(launch.outputs[0], in[1].size(0));
    default:
      return 0;
  }
}

}  // namespace sconce::prim
