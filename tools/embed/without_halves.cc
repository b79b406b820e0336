// Stands in for the kernels that read weights of 16 bits. Such weights are then widened first.
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/prepared/kernels.h"

namespace sconce::cpu {

SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] HalfDots half_dots(DType) { return nullptr; })
SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] prepared::Multiply prepared_half_product(DType) {
  return nullptr;
})

}  // namespace sconce::cpu
