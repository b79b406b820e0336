// Stands in for what graph networks and force fields gain by: bands, batches of tiny products, and
// products and sums of short rows.
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/cpu/reduce/short_sums.h"

namespace sconce::cpu {

[[gnu::weak]] void plan::find_bands(Graph& graph, Backend& backend) {}

SCONCE_DECLARE_FOR_EACH_ISA(template <> [[gnu::weak]] SmallProducts<float> small_products() {
  return nullptr;
})
SCONCE_DECLARE_FOR_EACH_ISA(template <> [[gnu::weak]] SmallProducts<double> small_products() {
  return nullptr;
})
SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] ShortProduct short_product(DType) { return nullptr; })
SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] ShortSums short_sums(DType) { return nullptr; })

}  // namespace sconce::cpu
