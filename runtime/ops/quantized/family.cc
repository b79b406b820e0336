#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {

std::vector<OpDefs> quantized_family() {
  return {quantize_ops(),
          fake_quantize_ops(),
          quantized_arithmetic_ops(),
          quantized_activation_ops(),
          quantized_linear_ops(),
          quantized_convolution_ops(),
          quantized_recurrent_ops(),
          quantized_embedding_ops()};
}

}  // namespace sconce::ops
