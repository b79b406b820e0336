// Products with weights of 16 bits, which are widened as they are loaded. A selective build can
// leave them out.
#include "sconce/devices/cpu/half_formats-inl.h"
#include "sconce/devices/cpu/prepared/product_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

#if HWY_TARGET == HWY_SCALAR
prepared::Multiply prepared_half_product(DType dtype) { return nullptr; }
#else
namespace {

template <typename Format>
struct HalfWeights : tiles::PlainWeights {
  using Element = typename Format::Element;
  static HWY_INLINE Floats load(const Element* from) { return Format::load_lanes(from); }
};

}  // namespace

prepared::Multiply prepared_half_product(DType dtype) {
  if (dtype == DType::kFloat16) return &tiles::multiply<HalfWeights<Float16Format> >;
  return dtype == DType::kBFloat16 ? &tiles::multiply<HalfWeights<BFloat16Format> > : nullptr;
}
#endif

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
