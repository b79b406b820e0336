#include "sconce/devices/cpu/elementwise/vector_kernels.h"

#include <cmath>

#include "sconce/devices/cpu/elementwise/vector_functions-inl.h"
#include "sconce/devices/float16.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

constexpr int64_t kWidth = kLanes;

// One row of an operand. A repeated value is read from a copy as wide as a vector, with the index
// masked to 0, so that one loop serves every mix of rows and repeated values.
class RowReader {
 public:
  HWY_INLINE RowReader(const Tile& tile, int64_t row, float* copy)
      : data_(tile.row<float>(row)), mask_(-tile.column_step) {
    if (mask_ != 0) return;
    hn::Store(splat(*data_), kFloats, copy);
    data_ = copy;
  }

  HWY_INLINE Floats load(int64_t column) const {
    return hn::LoadU(kFloats, data_ + (column & mask_));
  }
  HWY_INLINE Floats load(int64_t column, int64_t count) const {
    return mask_ == 0 ? load(0) : load_first(data_ + column, count);
  }

 private:
  const float* data_;
  int64_t mask_;
};

template <auto kFunction, typename... Readers>
HWY_INLINE void map_row(float* result, int64_t columns, const Readers&... readers) {
  int64_t i = 0;
  for (; i + kWidth <= columns; i += kWidth) {
    hn::StoreU(kFunction(readers.load(i)...), kFloats, result + i);
  }
  if (i < columns) store_first(kFunction(readers.load(i, columns - i)...), result + i, columns - i);
}

template <auto kFunction, int... kOperands>
bool map_tile(const StepCall& call) {
  HWY_ALIGN float copies[sizeof...(kOperands)][kLanes];
  for (int64_t row = 0; row < call.size.rows; ++row) {
    map_row<kFunction>(call.result.row<float>(row), call.size.columns,
                       RowReader(call.operands[kOperands], row, copies[kOperands])...);
  }
  return true;
}

template <auto kFunction>
constexpr StepFunction kUnary = map_tile<kFunction, 0>;
template <auto kFunction>
constexpr StepFunction kBinary = map_tile<kFunction, 0, 1>;
template <auto kFunction>
constexpr StepFunction kTernary = map_tile<kFunction, 0, 1, 2>;

HWY_INLINE Floats one_if(Mask holds) { return hn::IfThenElseZero(holds, splat(1)); }
HWY_INLINE Floats one_unless(Mask holds) { return hn::IfThenZeroElse(holds, splat(1)); }
HWY_INLINE Mask is_zero(Floats a) { return a == splat(0); }

HWY_INLINE Floats identity(Floats a) { return a; }
HWY_INLINE Floats negate(Floats a) { return hn::Neg(a); }
HWY_INLINE Floats add(Floats a, Floats b) { return a + b; }
HWY_INLINE Floats subtract(Floats a, Floats b) { return a - b; }
HWY_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
HWY_INLINE Floats divide(Floats a, Floats b) { return a / b; }
HWY_INLINE Floats trunc_divide(Floats a, Floats b) { return hn::Trunc(a / b); }
HWY_INLINE Floats square(Floats a) { return a * a; }
HWY_INLINE Floats cube(Floats a) { return a * a * a; }
HWY_INLINE Floats square_root(Floats a) { return hn::Sqrt(a); }
HWY_INLINE Floats magnitude(Floats a) { return hn::Abs(a); }
HWY_INLINE Floats sign(Floats a) { return one_if(a > splat(0)) - one_if(a < splat(0)); }
HWY_INLINE Floats round_down(Floats a) { return hn::Floor(a); }
HWY_INLINE Floats round_up(Floats a) { return hn::Ceil(a); }
HWY_INLINE Floats round_inward(Floats a) { return hn::Trunc(a); }
HWY_INLINE Floats round_to_even(Floats a) { return hn::Round(a); }
HWY_INLINE Floats where(Floats a, Floats b, Floats c) { return hn::IfThenElse(is_zero(a), c, b); }
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(a == a, hn::IfThenElse(a <= b, a, b), a);
}
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(a == a, hn::IfThenElse(a >= b, a, b), a);
}
HWY_INLINE Floats clamp(Floats a, Floats b, Floats c) { return minimum(maximum(a, b), c); }

HWY_INLINE Floats less(Floats a, Floats b) { return one_if(a < b); }
HWY_INLINE Floats less_equal(Floats a, Floats b) { return one_if(a <= b); }
HWY_INLINE Floats greater(Floats a, Floats b) { return one_if(a > b); }
HWY_INLINE Floats greater_equal(Floats a, Floats b) { return one_if(a >= b); }
HWY_INLINE Floats equal(Floats a, Floats b) { return one_if(a == b); }
HWY_INLINE Floats not_equal(Floats a, Floats b) { return one_unless(a == b); }
HWY_INLINE Floats logical_not(Floats a) { return one_if(is_zero(a)); }
HWY_INLINE Floats logical_and(Floats a, Floats b) {
  return one_unless(hn::Or(is_zero(a), is_zero(b)));
}
HWY_INLINE Floats logical_or(Floats a, Floats b) {
  return one_unless(hn::And(is_zero(a), is_zero(b)));
}
HWY_INLINE Floats is_infinite(Floats a) { return one_if(hn::Abs(a) == splat(INFINITY)); }

HWY_INLINE Floats silu(Floats a) { return a / (splat(1) + vector_exp(hn::Neg(a))); }
HWY_INLINE Floats prelu(Floats a, Floats b) { return hn::IfThenElse(a > splat(0), a, a * b); }
HWY_INLINE Floats elu(Floats a, Floats b) {
  return hn::IfThenElse(a > splat(0), a, vector_expm1(a) * b);
}

HWY_INLINE Floats any_power(Floats a, Floats b) { return each_lane(powf, a, b); }

bool power(const StepCall& call) {
  const Tile& exponent = call.operands[1];
  if (exponent.row_step == 0 && exponent.column_step == 0) {
    const float value = *exponent.row<float>(0);
    if (value == 2) return kUnary<square>(call);
    if (value == 3) return kUnary<cube>(call);
    if (value == 0.5F) return kUnary<square_root>(call);
  }
  return kBinary<any_power>(call);
}

// Each of these moves the lanes of one vector, or a single element, between float32 and a format.
struct UInt8Format {
  using Element = uint8_t;
  static float load(Element from) { return from; }
  static HWY_INLINE Floats load_lanes(const Element* from) {
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), from);
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, bytes));
  }
};

struct BoolFormat {
  using Element = uint8_t;
  static float load(Element from) { return from != 0 ? 1 : 0; }
  static Element store(float from) { return from != 0 ? 1 : 0; }
  static HWY_INLINE Floats load_lanes(const Element* from) {
    return one_unless(is_zero(UInt8Format::load_lanes(from)));
  }
  static HWY_INLINE void store_lanes(Floats from, Element* to) {
    const hn::Rebind<uint8_t, FloatTag> bytes;
    const auto bits = hn::IfThenZeroElse(hn::RebindMask(kInts, is_zero(from)), hn::Set(kInts, 1));
    hn::StoreU(hn::DemoteTo(bytes, bits), bytes, to);
  }
};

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
void widen(const Tile& from, const Tile& to, TileSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    const auto* source = from.row<typename Format::Element>(row);
    auto* target = to.row<float>(row);
    int64_t i = 0;
    if constexpr (requires { &Format::load_lanes; }) {
      for (; i + kWidth <= size.columns; i += kWidth) {
        hn::StoreU(Format::load_lanes(source + i), kFloats, target + i);
      }
    }
    for (; i < size.columns; ++i) target[i] = Format::load(source[i]);
  }
}

template <typename Format>
void narrow(const Tile& from, const Tile& to, TileSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    const auto* source = from.row<float>(row);
    auto* target = to.row<typename Format::Element>(row);
    int64_t i = 0;
    if constexpr (requires { &Format::store_lanes; }) {
      for (; i + kWidth <= size.columns; i += kWidth) {
        Format::store_lanes(hn::LoadU(kFloats, source + i), target + i);
      }
    }
    for (; i < size.columns; ++i) target[i] = Format::store(source[i]);
  }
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

// The last squares overlap their neighbours.
void transpose(const Tile& from, const Tile& to, TileSize size) {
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

}  // namespace

const VectorConverters& vector_converters() {
  static constexpr VectorConverters kConverters = {
      widen<BoolFormat>,  widen<UInt8Format>,    widen<Float16Format>,   widen<BFloat16Format>,
      narrow<BoolFormat>, narrow<Float16Format>, narrow<BFloat16Format>, transpose,
  };
  return kConverters;
}

StepFunction float32_step(prim::Opcode opcode) {
  using enum prim::Opcode;
  // clang-format off
  switch (opcode) {
    case kIdentity: return kUnary<identity>;
    case kNegate: return kUnary<negate>;
    case kAdd: return kBinary<add>;
    case kSubtract: return kBinary<subtract>;
    case kMultiply: return kBinary<multiply>;
    case kPow: return power;
    case kWhere: return kTernary<where>;
    case kAbs: return kUnary<magnitude>;
    case kSign: return kUnary<sign>;
    case kTruncDivide: return kBinary<trunc_divide>;
    case kMinimum: return kBinary<minimum>;
    case kMaximum: return kBinary<maximum>;
    case kClamp: return kTernary<clamp>;
    case kFloor: return kUnary<round_down>;
    case kCeil: return kUnary<round_up>;
    case kTrunc: return kUnary<round_inward>;
    case kRound: return kUnary<round_to_even>;
    case kLess: return kBinary<less>;
    case kLessEqual: return kBinary<less_equal>;
    case kGreater: return kBinary<greater>;
    case kGreaterEqual: return kBinary<greater_equal>;
    case kEqual: return kBinary<equal>;
    case kNotEqual: return kBinary<not_equal>;
    case kLogicalNot: return kUnary<logical_not>;
    case kLogicalAnd: return kBinary<logical_and>;
    case kLogicalOr: return kBinary<logical_or>;
    case kIsInf: return kUnary<is_infinite>;
    case kDivide: return kBinary<divide>;
    case kSqrt: return kUnary<square_root>;
    case kExp: return kUnary<vector_exp>;
    case kExpm1: return kUnary<vector_expm1>;
    case kLog: return kUnary<vector_log>;
    case kLog1p: return kUnary<vector_log1p>;
    case kSin: return kUnary<vector_sin>;
    case kCos: return kUnary<vector_cos>;
    case kTanh: return kUnary<vector_tanh>;
    case kSigmoid: return kUnary<vector_sigmoid>;
    case kSilu: return kUnary<silu>;
    case kElu: return kBinary<elu>;
    case kPrelu: return kBinary<prelu>;
    case kGelu: return kUnary<vector_gelu>;
    case kErf: return kUnary<vector_erf>;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
