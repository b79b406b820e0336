// Products with weights of float32, or of pairs of bfloat16.
#include "sconce/devices/cpu/prepared/product_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

// The scalar form stands in for the instruction in tests, on CPUs that lack it.
constexpr bool kHasPairs = HWY_TARGET != HWY_AVX2;

HWY_INLINE Floats add_pair_products(Floats a, Floats b, Floats sum) {
#if HWY_TARGET == HWY_AVX3
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#elif HWY_TARGET == HWY_NEON
  asm(".arch armv8.2-a+crypto+bf16\n\tbfdot %0.4s, %1.8h, %2.8h"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw));
  return sum;
#else
  const hn::RebindToUnsigned<FloatTag> bits;
  const auto low = [&](Floats x) HWY_ATTR {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::BitCast(bits, x)));
  };
  const auto high = [&](Floats x) HWY_ATTR {
    return hn::BitCast(kFloats, hn::And(hn::BitCast(bits, x), hn::Set(bits, 0xffff0000)));
  };
  return hn::MulAdd(low(a), low(b), hn::MulAdd(high(a), high(b), sum));
#endif
}

struct PairedWeights : tiles::PlainWeights {
  static HWY_INLINE Floats add(Floats x, Floats weights, Floats sum) {
    return add_pair_products(x, weights, sum);
  }
};

}  // namespace

const prepared::ProductKernels& prepared_product_kernels() {
  using Paired = std::conditional_t<kHasPairs, PairedWeights, tiles::PlainWeights>;
  static constexpr prepared::ProductKernels kKernels = {
      kWidth, tiles::kMostVectors, tiles::rows_for(tiles::kMostVectors),
      &tiles::multiply<tiles::PlainWeights>, kHasPairs ? &tiles::multiply<Paired> : nullptr};
  return kKernels;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
