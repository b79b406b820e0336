// Casts of contiguous elements, and transposes.
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/cpu/half_formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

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

// Only x86 before AVX-512 has no vector casts between int64 and floats. It has those of int32.
template <typename From, typename To>
constexpr bool kGoesThroughInt32 =
    HWY_TARGET == HWY_AVX2 && ((std::is_same_v<From, int64_t> && std::is_floating_point_v<To>) ||
                               (std::is_floating_point_v<From> && std::is_same_v<To, int64_t>));

template <int64_t kCount, typename T>
HWY_INLINE bool all_fit_int32(const T* values) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  Bits excess = 0;
  for (int64_t k = 0; k < kCount; ++k) {
    if constexpr (std::is_integral_v<T>) {
      excess |= (static_cast<Bits>(values[k]) + 0x80000000) >> 32;
    } else {
      excess |= std::abs(values[k]) < T{0x1p31} ? Bits{0} : ~Bits{0};
    }
  }
  return excess == 0;
}

// Compilers vectorize blocks of a fixed length even at -O2.
template <typename From, typename To>
void cast_run(const void* HWY_RESTRICT from, void* HWY_RESTRICT to, int64_t count) {
  constexpr int64_t kBlock = kWidth == 1 ? 16 : 4 * kWidth;
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    if constexpr (kGoesThroughInt32<From, To>) {
      if (all_fit_int32<kBlock>(source + i)) {
        for (int64_t k = 0; k < kBlock; ++k)
          target[i + k] = static_cast<To>(static_cast<int32_t>(source[i + k]));
        continue;
      }
    }
    for (int64_t k = 0; k < kBlock; ++k) target[i + k] = cast<To>(source[i + k]);
  }
  for (; i < count; ++i) target[i] = cast<To>(source[i]);
}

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

constexpr int64_t kSquareSide = 4;

#if HWY_TARGET == HWY_SCALAR
template <typename T>
HWY_INLINE void transpose_square(const T* from, int64_t from_step, T* to, int64_t to_step) {
  for (int64_t i = 0; i < kSquareSide; ++i) {
    for (int64_t j = 0; j < kSquareSide; ++j)
      std::memcpy(to + i * to_step + j, from + j * from_step + i, sizeof(T));
  }
}
#else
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

HWY_INLINE void transpose_square(const uint64_t* from, int64_t from_step, uint64_t* to,
                                 int64_t to_step) {
  const hn::Full128<uint64_t> pair;
  SCONCE_UNROLL for (int i = 0; i < kSquareSide; i += 2) {
    SCONCE_UNROLL for (int j = 0; j < kSquareSide; j += 2) {
      const auto a = hn::LoadU(pair, from + j * from_step + i);
      const auto b = hn::LoadU(pair, from + (j + 1) * from_step + i);
      hn::StoreU(hn::InterleaveLower(pair, a, b), pair, to + i * to_step + j);
      hn::StoreU(hn::InterleaveUpper(pair, a, b), pair, to + (i + 1) * to_step + j);
    }
  }
}
#endif

// A strip of rows takes all of a source's cache line at once, since far lines evict each other. The
// last squares overlap their neighbours.
template <typename T>
void transpose_plane(const Tile& from, const Tile& to, TileSize size) {
  constexpr int64_t kStripRows = 8;
  const int64_t from_step = from.column_step;
  const int64_t to_step = to.row_step;
  const T* const source = from.row<T>(0);
  T* const target = to.row<T>(0);
  for (int64_t strip = 0; strip < size.rows; strip += kStripRows) {
    const int64_t end = HWY_MIN(strip + kStripRows, size.rows);
    for (int64_t j = 0; j < size.columns; j += kSquareSide) {
      const int64_t column = HWY_MIN(j, size.columns - kSquareSide);
      for (int64_t i = strip; i < end; i += kSquareSide) {
        const int64_t row = HWY_MIN(i, size.rows - kSquareSide);
        transpose_square(source + column * from_step + row, from_step,
                         target + row * to_step + column, to_step);
      }
    }
  }
}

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
  if (other != DType::kFloat64) return nullptr;
  return other == to ? cast_run<Bool, double> : cast_run<double, Bool>;
}

void transpose_tile(size_t bytes, const Tile& from, const Tile& to, TileSize size) {
  (bytes == 4 ? transpose_plane<uint32_t> : transpose_plane<uint64_t>)(from, to, size);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
