// Casts of contiguous elements, and transposes.
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/cpu/vector_math-inl.h"
#include "sconce/devices/support/float16.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

constexpr hn::RebindToSigned<FloatTag> kInts;
constexpr int64_t kWidth = kLanes;

// A bool in memory is any byte, because files are not trusted.
enum class Bool : uint8_t {};

// As on x86, NaN and overflow give the lowest value.
template <typename Integer, typename Real>
HWY_INLINE Integer truncate(Real x) {
  constexpr auto kLowest = static_cast<Real>(std::numeric_limits<Integer>::min());
  // Choosing between bits, not between floats, is what lets the compiler vectorize this.
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  const Bits fits = -static_cast<Bits>(std::abs(x) < -kLowest);
  const Bits safe = (std::bit_cast<Bits>(x) & fits) | (std::bit_cast<Bits>(kLowest) & ~fits);
  return static_cast<Integer>(std::bit_cast<Real>(safe));
}

template <typename To, typename From>
HWY_INLINE To cast(From x) {
  if constexpr (std::is_same_v<From, Bool>) {
    return static_cast<To>(x != Bool{} ? 1 : 0);
  } else if constexpr (std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x != 0);
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return static_cast<To>(truncate<std::conditional_t<sizeof(To) == 8, int64_t, int32_t>>(x));
  } else {
    return static_cast<To>(x);
  }
}

// Compilers vectorize blocks of a fixed length even at -O2.
template <typename From, typename To>
void cast_run(const void* HWY_RESTRICT from, void* HWY_RESTRICT to, int64_t count) {
  constexpr int64_t kBlock = kWidth == 1 ? 16 : 4 * kWidth;
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (int64_t k = 0; k < kBlock; ++k) target[i + k] = cast<To>(source[i + k]);
  }
  for (; i < count; ++i) target[i] = cast<To>(source[i]);
}

// These two move the lanes of one vector, or a single element, between float32 and a format.
struct BFloat16Format {
  using Element = uint16_t;
  static constexpr hn::Rebind<uint16_t, FloatTag> kHalves{};
  static float load(Element from) { return float_from_bfloat16(from); }
  static Element store(float from) { return bfloat16_from_float(from); }
  static HWY_INLINE Floats load_lanes(const Element* from) {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kInts, hn::LoadU(kHalves, from))));
  }
  static HWY_INLINE void store_lanes(Floats from, Element* to) {
    const hn::RebindToUnsigned<FloatTag> words;
    const auto bits = hn::BitCast(words, hn::IfThenElse(from == from, from, splat(NAN)));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(bits + odd + hn::Set(words, 0x7fff));
    hn::StoreU(hn::DemoteTo(kHalves, hn::BitCast(kInts, rounded)), kHalves, to);
  }
};

// Where the hardware has no conversion, Highway's own neither rounds nor keeps infinities.
struct Float16Format {
  using Element = uint16_t;
  static float load(Element from) { return float_from_float16(from); }
  static Element store(float from) { return float16_from_float(from); }
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  static constexpr hn::Rebind<hwy::float16_t, FloatTag> kHalves{};
  static HWY_INLINE Floats load_lanes(const Element* from) {
    return hn::PromoteTo(kFloats,
                         hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(from)));
  }
  static HWY_INLINE void store_lanes(Floats from, Element* to) {
    hn::StoreU(hn::DemoteTo(kHalves, from), kHalves, reinterpret_cast<hwy::float16_t*>(to));
  }
#endif
};

template <typename Format>
void widen(const void* from, void* to, int64_t count) {
  const auto* source = static_cast<const uint16_t*>(from);
  auto* target = static_cast<float*>(to);
  int64_t i = 0;
  if constexpr (requires { &Format::load_lanes; }) {
    for (; i + kWidth <= count; i += kWidth) {
      hn::StoreU(Format::load_lanes(source + i), kFloats, target + i);
    }
  }
  for (; i < count; ++i) target[i] = Format::load(source[i]);
}

template <typename Format>
void narrow(const void* from, void* to, int64_t count) {
  const auto* source = static_cast<const float*>(from);
  auto* target = static_cast<uint16_t*>(to);
  int64_t i = 0;
  if constexpr (requires { &Format::store_lanes; }) {
    for (; i + kWidth <= count; i += kWidth) {
      Format::store_lanes(hn::LoadU(kFloats, source + i), target + i);
    }
  }
  for (; i < count; ++i) target[i] = Format::store(source[i]);
}

// Casts between a hub and the types that are common beside it. Integers of one width store alike.
template <typename Hub>
RunCast cast_of_hub(DType other, bool to_hub) {
  // clang-format off
  switch (other) {
    case DType::kBool: return to_hub ? cast_run<Bool, Hub> : cast_run<Hub, Bool>;
    case DType::kUInt8: return to_hub ? cast_run<uint8_t, Hub> : cast_run<Hub, uint8_t>;
    case DType::kInt8: return to_hub ? cast_run<int8_t, Hub> : cast_run<Hub, uint8_t>;
    case DType::kInt16: return to_hub ? cast_run<int16_t, Hub> : cast_run<Hub, uint16_t>;
    case DType::kInt32: return to_hub ? cast_run<int32_t, Hub> : cast_run<Hub, int32_t>;
    default: return nullptr;
  }
  // clang-format on
}

RunCast cast_of_float32(DType other, bool to_hub) {
  // clang-format off
  switch (other) {
    case DType::kFloat16: return to_hub ? widen<Float16Format> : narrow<Float16Format>;
    case DType::kBFloat16: return to_hub ? widen<BFloat16Format> : narrow<BFloat16Format>;
    case DType::kFloat64: return to_hub ? cast_run<double, float> : cast_run<float, double>;
    case DType::kInt64: return to_hub ? cast_run<int64_t, float> : cast_run<float, int64_t>;
    default: return cast_of_hub<float>(other, to_hub);
  }
  // clang-format on
}

RunCast cast_of_int64(DType other, bool to_hub) {
  // clang-format off
  switch (other) {
    case DType::kUInt16: return to_hub ? cast_run<uint16_t, int64_t> : cast_run<int64_t, uint16_t>;
    case DType::kUInt32: return to_hub ? cast_run<uint32_t, int64_t> : cast_run<int64_t, int32_t>;
    case DType::kFloat64: return to_hub ? cast_run<double, int64_t> : cast_run<int64_t, double>;
    default: return cast_of_hub<int64_t>(other, to_hub);
  }
  // clang-format on
}

#if HWY_TARGET == HWY_SCALAR
constexpr int64_t kSquareSide = 1;

HWY_INLINE void transpose_square(const uint32_t* from, int64_t, uint32_t* to, int64_t) {
  *to = *from;
}
#else
constexpr int64_t kSquareSide = 4;

HWY_INLINE void transpose_square(const uint32_t* from, int64_t from_step, uint32_t* to,
                                 int64_t to_step) {
  const hn::Full128<uint32_t> quad;
  const auto a = hn::LoadU(quad, from);
  const auto b = hn::LoadU(quad, from + from_step);
  const auto c = hn::LoadU(quad, from + 2 * from_step);
  const auto d = hn::LoadU(quad, from + 3 * from_step);
  const auto ac_low = hn::InterleaveLower(quad, a, c);
  const auto bd_low = hn::InterleaveLower(quad, b, d);
  const auto ac_high = hn::InterleaveUpper(quad, a, c);
  const auto bd_high = hn::InterleaveUpper(quad, b, d);
  hn::StoreU(hn::InterleaveLower(quad, ac_low, bd_low), quad, to);
  hn::StoreU(hn::InterleaveUpper(quad, ac_low, bd_low), quad, to + to_step);
  hn::StoreU(hn::InterleaveLower(quad, ac_high, bd_high), quad, to + 2 * to_step);
  hn::StoreU(hn::InterleaveUpper(quad, ac_high, bd_high), quad, to + 3 * to_step);
}
#endif

}  // namespace

RunCast run_cast(DType from, DType to) {
  if (to == DType::kFloat32) return cast_of_float32(from, true);
  if (from == DType::kFloat32) return cast_of_float32(to, false);
  if (to == DType::kInt64) return cast_of_int64(from, true);
  if (from == DType::kInt64) return cast_of_int64(to, false);
  if (from != DType::kBool && to != DType::kBool) return nullptr;
  const DType other = to == DType::kBool ? from : to;
  if (other == DType::kUInt8) return cast_run<Bool, uint8_t>;
  if (other == DType::kInt32)
    return other == to ? cast_run<Bool, int32_t> : cast_run<int32_t, Bool>;
  return from == DType::kFloat64 ? cast_run<double, Bool> : nullptr;
}

// The last squares overlap their neighbours.
void transpose_tile(const Tile& from, const Tile& to, TileSize size) {
  const int64_t from_step = from.column_step;
  const int64_t to_step = to.row_step;
  for (int64_t i = 0; i < size.rows; i += kSquareSide) {
    const int64_t row = HWY_MIN(i, size.rows - kSquareSide);
    const uint32_t* source = from.row<uint32_t>(row);
    auto* target = to.row<uint32_t>(row);
    for (int64_t j = 0; j < size.columns; j += kSquareSide) {
      const int64_t column = HWY_MIN(j, size.columns - kSquareSide);
      transpose_square(source + column * from_step, from_step, target + column, to_step);
    }
  }
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
