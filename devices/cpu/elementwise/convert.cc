#include "sconce/devices/cpu/elementwise/convert.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/prim/promotion.h"

namespace sconce::cpu {
namespace {

// A cast with gaps or several stages works on this many elements at a time.
constexpr int64_t kPiece = 512;

// The part of a tile that starts at that element.
Tile part_of(const Tile& tile, size_t bytes, int64_t row, int64_t column) {
  const int64_t offset = row * tile.row_step + column * tile.column_step;
  return {static_cast<char*>(tile.data) + offset * bytes, tile.row_step, tile.column_step};
}

// Copies the planes of a tile. `bytes` is the size of an element.
using PlaneCopier = void (*)(size_t bytes, Tile from, Tile to, TileSize size);

template <typename CopyRow>
[[gnu::always_inline]] inline void for_each_row(size_t bytes, Tile from, Tile to, TileSize size,
                                                CopyRow copy_row) {
  for (int64_t plane = 0; plane < size.planes; ++plane) {
    const char* source = static_cast<const char*>(from.data) + plane * from.plane_step * bytes;
    char* target = static_cast<char*>(to.data) + plane * to.plane_step * bytes;
    for (int64_t row = 0; row < size.rows; ++row) {
      copy_row(source, target);
      source += from.row_step * bytes;
      target += to.row_step * bytes;
    }
  }
}

template <size_t kBytes>
void copy_elements(size_t, Tile from, Tile to, TileSize size) {
  for_each_row(kBytes, from, to, size, [&](const char* source, char* target) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < size.columns; ++i) {
      std::memmove(target + i * to.column_step * kBytes, source + i * from.column_step * kBytes,
                   kBytes);
    }
  });
}

// A short row takes a few moves of one piece, of which the last overlaps the one before. kPieces is
// 0 for any number. A source that repeats one element has its size in kRepeated.
template <size_t kPiece, size_t kPieces, size_t kRepeated>
void copy_short_rows(size_t bytes, Tile from, Tile to, TileSize size) {
  const size_t last = size.columns * bytes - kPiece;
  for_each_row(bytes, from, to, size, [last](const char* source, char* target) {
    using Element = std::conditional_t<kRepeated == 4, uint32_t, uint64_t>;
    using Piece [[gnu::vector_size(kPiece)]] = Element;
    static_assert(sizeof(Piece) == kPiece);
    Element element = 0;
    std::memcpy(&element, source, kRepeated);
    Piece piece = Piece{} + element;
    const auto move = [&](size_t at) {
      if constexpr (kRepeated == 0) std::memcpy(&piece, source + at, kPiece);
      std::memcpy(target + at, &piece, kPiece);
    };
    for (size_t at = 0; at < (kPieces == 0 ? last : (kPieces - 1) * kPiece); at += kPiece) move(at);
    move(last);
  });
}

constexpr size_t kShortestPiece = 8;
constexpr size_t kLongestShortRow = 256;

template <size_t kRepeated>
PlaneCopier short_row_copier(size_t row_bytes) {
  constexpr size_t kVector = 16;
  if (row_bytes < kVector) return copy_short_rows<kShortestPiece, 2, kRepeated>;
  if (row_bytes <= kVector || row_bytes > 3 * kVector)
    return copy_short_rows<kVector, 0, kRepeated>;
  return row_bytes <= 2 * kVector ? copy_short_rows<kVector, 2, kRepeated>
                                  : copy_short_rows<kVector, 3, kRepeated>;
}

void copy_long_rows(size_t bytes, Tile from, Tile to, TileSize size) {
  for_each_row(bytes, from, to, size, [&](const char* source, char* target) {
    from.column_step == 0 ? std::memset(target, *source, size.columns)
                          : std::memmove(target, source, size.columns * bytes);
  });
}

template <typename CopyPlane>
void for_each_plane(size_t from_bytes, Tile from, size_t to_bytes, Tile to, TileSize size,
                    CopyPlane copy_plane) {
  for (int64_t left = std::exchange(size.planes, 1); left > 0; --left) {
    copy_plane(from, to, size);
    if (left == 1) return;
    from.data = static_cast<char*>(from.data) + from.plane_step * from_bytes;
    to.data = static_cast<char*>(to.data) + to.plane_step * to_bytes;
  }
}

void fill_long_rows(size_t bytes, Tile from, Tile to, TileSize size) {
  const DType lanes = bytes == 4 ? DType::kFloat32 : DType::kInt64;
  const StepFunction fill = SCONCE_FOR_ACTIVE_ISA(vector_step(lanes, prim::Opcode::kIdentity));
  for_each_plane(bytes, from, bytes, to, size, [fill](Tile source, Tile target, TileSize plane) {
    fill({{source}, target, plane});
  });
}

void transpose(size_t bytes, Tile from, Tile to, TileSize size) {
  for_each_plane(bytes, from, bytes, to, size, [bytes](Tile source, Tile target, TileSize plane) {
    SCONCE_FOR_ACTIVE_ISA(transpose_tile(bytes, source, target, plane));
  });
}

// Null if the steps allow nothing faster than one element at a time.
PlaneCopier bulk_copier(size_t bytes, const Tile& from, const Tile& to, TileSize size) {
  const size_t row_bytes = size.columns * bytes;
  if (to.column_step != 1 || row_bytes < kShortestPiece) return nullptr;
  const bool is_short = row_bytes <= kLongestShortRow;
  if (from.column_step == 1) return is_short ? short_row_copier<0>(row_bytes) : copy_long_rows;
  if (from.column_step == 0 && bytes == 1) return copy_long_rows;
  if (bytes != 4 && bytes != 8) return nullptr;
  if (from.column_step == 0) {
    if (!is_short) return fill_long_rows;
    return bytes == 4 ? short_row_copier<4>(row_bytes) : short_row_copier<8>(row_bytes);
  }
  return from.row_step == 1 && size.rows >= 4 && size.columns >= 4 ? transpose : nullptr;
}

bool is_one_run(const Tile& tile, TileSize size) {
  return (tile.column_step == 1 || size.columns == 1) &&
         (tile.row_step == size.columns || size.rows == 1);
}

void copy_bytes(size_t bytes, Tile from, Tile to, TileSize size) {
  constexpr int64_t kShortestLoop = 8;
  const bool has_pieces = size.columns > 1 && bulk_copier(bytes, from, to, size) != nullptr;
  if (!has_pieces && size.columns < kShortestLoop && size.rows > size.columns) {
    std::swap(from.row_step, from.column_step);
    std::swap(to.row_step, to.column_step);
    std::swap(size.rows, size.columns);
  }
  const PlaneCopier in_bulk = bulk_copier(bytes, from, to, size);
  (in_bulk != nullptr ? in_bulk
   : bytes == 1       ? copy_elements<1>
   : bytes == 2       ? copy_elements<2>
   : bytes == 4       ? copy_elements<4>
   : bytes == 8       ? copy_elements<8>
                      : copy_elements<16>)(bytes, from, to, size);
}

// One or two casts between real dtypes.
class Route {
 public:
  Route(DType from, DType to) : from_bytes_(element_size(from)), to_bytes_(element_size(to)) {
    first_ = SCONCE_FOR_ACTIVE_ISA(run_cast(from, to));
    if (first_ != nullptr) return;
    const bool has_half = compute_dtype(from) != from || compute_dtype(to) != to;
    const DType hub = has_half ? DType::kFloat32 : DType::kInt64;
    if (from == hub || to == hub) return;
    second_ = SCONCE_FOR_ACTIVE_ISA(run_cast(hub, to));
    if (second_ != nullptr) first_ = SCONCE_FOR_ACTIVE_ISA(run_cast(from, hub));
  }

  bool exists() const { return first_ != nullptr; }

  void cast(const Tile& from, const Tile& to, TileSize size) const {
    if (second_ == nullptr && is_one_run(from, size) && is_one_run(to, size)) {
      return first_(from.data, to.data, size.rows * size.columns);
    }
    // Long rows are worth casting where they lie.
    constexpr int64_t kLongRow = 64;
    const int64_t columns = std::min(size.columns, kPiece);
    const bool by_rows = columns >= kLongRow && from.column_step == 1 && to.column_step == 1;
    const int64_t rows = by_rows ? 1 : kPiece / columns;
    for (int64_t row = 0; row < size.rows; row += rows) {
      for (int64_t column = 0; column < size.columns; column += columns) {
        cast_piece(part_of(from, from_bytes_, row, column), part_of(to, to_bytes_, row, column),
                   {std::min(rows, size.rows - row), std::min(columns, size.columns - column)});
      }
    }
  }

 private:
  void cast_piece(const Tile& from, const Tile& to, TileSize size) const {
    alignas(64) char buffers[3][kPiece * sizeof(int64_t)];
    const int64_t count = size.rows * size.columns;
    const void* source = from.data;
    if (!is_one_run(from, size)) {
      copy_bytes(from_bytes_, from, {buffers[0], size.columns, 1}, size);
      source = buffers[0];
    }
    void* target = is_one_run(to, size) ? to.data : buffers[2];
    first_(source, second_ == nullptr ? target : buffers[1], count);
    if (second_ != nullptr) second_(buffers[1], target, count);
    if (target != to.data) copy_bytes(to_bytes_, {target, size.columns, 1}, to, size);
  }

  size_t from_bytes_;
  size_t to_bytes_;
  RunCast first_;
  RunCast second_ = nullptr;
};

void cast_rare(DType from_dtype, const Tile& from, DType to_dtype, const Tile& to, TileSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    for (int64_t i = 0; i < size.columns; ++i) {
      Scalar::load(from_dtype, part_of(from, element_size(from_dtype), row, i).data)
          .store(to_dtype, part_of(to, element_size(to_dtype), row, i).data);
    }
  }
}

// The real parts of a complex tile, or the imaginary ones.
Tile parts_of(const Tile& tile, DType dtype, int which) {
  return {static_cast<char*>(tile.data) + which * element_size(dtype) / 2, 2 * tile.row_step,
          2 * tile.column_step};
}

void cast_complex(DType from_dtype, const Tile& from, DType to_dtype, const Tile& to,
                  TileSize size) {
  const DType from_part = real_dtype(from_dtype);
  const DType to_part = real_dtype(to_dtype);
  if (!is_complex(to_dtype)) {
    if (to_dtype == DType::kBool) return cast_rare(from_dtype, from, to_dtype, to, size);
    return convert(from_part, parts_of(from, from_dtype, 0), to_dtype, to, size);
  }
  if (!is_complex(from_dtype)) {
    double zero = 0;
    copy_bytes(element_size(to_part), {&zero, 0, 0}, parts_of(to, to_dtype, 1), size);
    return convert(from_dtype, from, to_part, parts_of(to, to_dtype, 0), size);
  }
  if (from.column_step == 1 && to.column_step == 1) {
    return convert(from_part, {from.data, 2 * from.row_step, 1}, to_part,
                   {to.data, 2 * to.row_step, 1}, {size.rows, 2 * size.columns});
  }
  for (const int which : {0, 1}) {
    convert(from_part, parts_of(from, from_dtype, which), to_part, parts_of(to, to_dtype, which),
            size);
  }
}

DType stored_as(DType dtype) {
  if (dtype == DType::kQUInt8) return DType::kUInt8;
  if (dtype == DType::kQInt8) return DType::kInt8;
  return dtype == DType::kQInt32 ? DType::kInt32 : dtype;
}

}  // namespace

void convert(DType from_dtype, Tile from, DType to_dtype, Tile to, TileSize size) {
  from_dtype = stored_as(from_dtype);
  to_dtype = stored_as(to_dtype);
  if (from_dtype == to_dtype) return copy_bytes(element_size(to_dtype), from, to, size);
  const Route route(from_dtype, to_dtype);
  for_each_plane(element_size(from_dtype), from, element_size(to_dtype), to, size,
                 [&](Tile source, Tile target, TileSize plane) {
                   if (is_complex(from_dtype) || is_complex(to_dtype))
                     return cast_complex(from_dtype, source, to_dtype, target, plane);
                   if (route.exists()) return route.cast(source, target, plane);
                   cast_rare(from_dtype, source, to_dtype, target, plane);
                 });
}

}  // namespace sconce::cpu
