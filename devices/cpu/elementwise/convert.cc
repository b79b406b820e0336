#include "sconce/devices/cpu/elementwise/convert.h"

#include <cstring>
#include <type_traits>
#include <utility>

#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/float16.h"
#include "sconce/devices/scalar.h"

namespace sconce::cpu {
namespace {

// The elements that are not plain numbers. A bool is any byte, because files are not trusted.
enum class Bool : uint8_t {};
enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};
template <typename T>
struct Complex {
  T real;
  T imag;
};

template <typename T>
constexpr bool kIsComplex = std::is_class_v<T>;

template <typename To, typename From>
To cast(From x) {
  if constexpr (std::is_same_v<From, To>) {
    return x;
  } else if constexpr (std::is_same_v<From, Bool>) {
    return cast<To>(x == Bool{} ? 0 : 1);
  } else if constexpr (std::is_same_v<From, Float16>) {
    return cast<To>(float_from_float16(static_cast<uint16_t>(x)));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return cast<To>(float_from_bfloat16(static_cast<uint16_t>(x)));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {cast<decltype(To::real)>(x.real), cast<decltype(To::real)>(x.imag)};
  } else if constexpr (kIsComplex<From> && std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x.real != 0 || x.imag != 0);
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(x.real);
  } else if constexpr (kIsComplex<To>) {
    return {cast<decltype(To::real)>(x), 0};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x != 0);
  } else if constexpr (std::is_same_v<To, Float16>) {
    return Float16{float16_from_float(static_cast<float>(x))};
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return BFloat16{bfloat16_from_float(static_cast<float>(x))};
  } else if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, int32_t>) {
    return x >= -0x1p31 && x < 0x1p31 ? static_cast<To>(x) : INT32_MIN;  // As x86 does.
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return static_cast<To>(truncate_to_int(x));
  } else {
    return static_cast<To>(x);
  }
}

template <typename From, typename To>
void cast_tile(const Tile& from, const Tile& to, TileSize size) {
  const int64_t from_step = from.column_step;
  const int64_t to_step = to.column_step;
  for (int64_t row = 0; row < size.rows; ++row) {
    const From* source = from.row<From>(row);
    To* target = to.row<To>(row);
    for (int64_t i = 0; i < size.columns; ++i)
      target[i * to_step] = cast<To>(source[i * from_step]);
  }
}

// Calls `choose` with a value of the dtype's element type. Gives null for the rare dtypes.
template <typename Choose>
TileConverter for_element(DType dtype, Choose choose) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return choose(Bool{});
    case DType::kUInt8: case DType::kQUInt8: return choose(uint8_t{});
    case DType::kInt8: case DType::kQInt8: return choose(int8_t{});
    case DType::kInt16: return choose(int16_t{});
    case DType::kInt32: case DType::kQInt32: return choose(int32_t{});
    case DType::kInt64: return choose(int64_t{});
    case DType::kFloat16: return choose(Float16{});
    case DType::kBFloat16: return choose(BFloat16{});
    case DType::kFloat32: return choose(float{});
    case DType::kFloat64: return choose(double{});
    case DType::kComplex64: return choose(Complex<float>{});
    case DType::kComplex128: return choose(Complex<double>{});
    default: return nullptr;
  }
  // clang-format on
}

TileConverter scalar_converter(DType from, DType to) {
  return for_element(from, [to]<typename From>(From) {
    return for_element(to, []<typename To>(To) -> TileConverter { return cast_tile<From, To>; });
  });
}

TileConverter vector_converter(DType from, DType to) {
  const VectorConverters& converters = SCONCE_FOR_ACTIVE_ISA(vector_converters());
  if (to == DType::kFloat32) {
    if (from == DType::kBool) return converters.from_bool;
    if (from == DType::kUInt8) return converters.from_uint8;
    if (from == DType::kFloat16) return converters.from_float16;
    if (from == DType::kBFloat16) return converters.from_bfloat16;
  } else if (from == DType::kFloat32) {
    if (to == DType::kBool) return converters.to_bool;
    if (to == DType::kFloat16) return converters.to_float16;
    if (to == DType::kBFloat16) return converters.to_bfloat16;
  }
  return nullptr;
}

char* element_at(const Tile& tile, size_t bytes, int64_t row, int64_t column) {
  return static_cast<char*>(tile.data) + (row * tile.row_step + column * tile.column_step) * bytes;
}

void cast_rare(DType from_dtype, const Tile& from, DType to_dtype, const Tile& to, TileSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    for (int64_t i = 0; i < size.columns; ++i) {
      Scalar::load(from_dtype, element_at(from, element_size(from_dtype), row, i))
          .store(to_dtype, element_at(to, element_size(to_dtype), row, i));
    }
  }
}

// Returns false if the steps allow nothing faster than one element at a time.
bool copy_in_bulk(size_t bytes, const Tile& from, const Tile& to, TileSize size) {
  if (to.column_step != 1) return false;
  if (from.column_step == 1) {
    for (int64_t row = 0; row < size.rows; ++row) {
      std::memmove(element_at(to, bytes, row, 0), element_at(from, bytes, row, 0),
                   size.columns * bytes);
    }
    return true;
  }
  if (bytes != sizeof(float)) return false;
  if (from.column_step == 0) {
    return SCONCE_FOR_ACTIVE_ISA(float32_step(prim::Opcode::kIdentity))({{from}, to, size});
  }
  if (from.row_step != 1 || size.rows < 4 || size.columns < 4) return false;
  SCONCE_FOR_ACTIVE_ISA(vector_converters()).transpose(from, to, size);
  return true;
}

void copy_bytes(size_t bytes, const Tile& from, const Tile& to, TileSize size) {
  if (copy_in_bulk(bytes, from, to, size)) return;
  if (bytes == 1) return cast_tile<uint8_t, uint8_t>(from, to, size);
  if (bytes == 2) return cast_tile<int16_t, int16_t>(from, to, size);
  if (bytes == 4) return cast_tile<int32_t, int32_t>(from, to, size);
  // A complex64 is only aligned as a float is.
  if (bytes == 8) return cast_tile<Complex<float>, Complex<float>>(from, to, size);
  cast_tile<Complex<double>, Complex<double>>(from, to, size);
}

}  // namespace

void convert(DType from_dtype, Tile from, DType to_dtype, Tile to, TileSize size) {
  constexpr int64_t kShortestRow = 4;
  if (size.columns < kShortestRow && size.rows > size.columns) {
    std::swap(from.row_step, from.column_step);
    std::swap(to.row_step, to.column_step);
    std::swap(size.rows, size.columns);
  }
  if (from_dtype == to_dtype) return copy_bytes(element_size(to_dtype), from, to, size);
  const bool has_runs = from.column_step == 1 && to.column_step == 1;
  TileConverter converter = has_runs ? vector_converter(from_dtype, to_dtype) : nullptr;
  if (converter == nullptr) converter = scalar_converter(from_dtype, to_dtype);
  if (converter == nullptr) return cast_rare(from_dtype, from, to_dtype, to, size);
  converter(from, to, size);
}

}  // namespace sconce::cpu
