#include "sconce/devices/cpu/elementwise/convert.h"

#include <algorithm>
#include <cstring>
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

template <size_t kBytes>
void copy_elements(const Tile& from, const Tile& to, TileSize size) {
  const size_t from_step = from.column_step * kBytes;
  const size_t to_step = to.column_step * kBytes;
  for (int64_t row = 0; row < size.rows; ++row) {
    const auto* source = static_cast<const char*>(part_of(from, kBytes, row, 0).data);
    auto* target = static_cast<char*>(part_of(to, kBytes, row, 0).data);
#pragma GCC unroll 4
    for (int64_t i = 0; i < size.columns; ++i) {
      std::memmove(target + i * to_step, source + i * from_step, kBytes);
    }
  }
}

// Returns false if the steps allow nothing faster than one element at a time.
bool copy_in_bulk(size_t bytes, const Tile& from, const Tile& to, TileSize size) {
  if (to.column_step != 1) return false;
  if (from.column_step == 1 || (from.column_step == 0 && bytes == 1)) {
    for (int64_t row = 0; row < size.rows; ++row) {
      void* target = part_of(to, bytes, row, 0).data;
      const auto* source = static_cast<const uint8_t*>(part_of(from, bytes, row, 0).data);
      if (from.column_step == 0) {
        std::memset(target, *source, size.columns);
      } else {
        std::memmove(target, source, size.columns * bytes);
      }
    }
    return true;
  }
  if (from.column_step == 0 && (bytes == 4 || bytes == 8)) {
    const DType lanes = bytes == 4 ? DType::kFloat32 : DType::kInt64;
    return SCONCE_FOR_ACTIVE_ISA(vector_step(lanes, prim::Opcode::kIdentity))({{from}, to, size});
  }
  if (bytes != 4 || from.row_step != 1 || size.rows < 4 || size.columns < 4) return false;
  SCONCE_FOR_ACTIVE_ISA(transpose_tile(from, to, size));
  return true;
}

bool is_one_run(const Tile& tile, TileSize size) {
  return (tile.column_step == 1 || size.columns == 1) &&
         (tile.row_step == size.columns || size.rows == 1);
}

// Fills a run whose first row is in place with copies of it, doubling them each time.
void repeat_row(char* run, size_t row_bytes, int64_t rows) {
  for (int64_t done = 1; done < rows; done *= 2) {
    std::memcpy(run + done * row_bytes, run, std::min(done, rows - done) * row_bytes);
  }
}

void copy_bytes(size_t bytes, Tile from, Tile to, TileSize size) {
  if (from.row_step == 0 && size.rows > 1 && is_one_run(to, size)) {
    copy_bytes(bytes, from, to, {1, size.columns});
    return repeat_row(static_cast<char*>(to.data), size.columns * bytes, size.rows);
  }
  const int64_t shortest_row = from.row_step == 1 && from.column_step > 1 ? 4 : 8;
  if (size.columns < shortest_row && size.rows > size.columns) {
    std::swap(from.row_step, from.column_step);
    std::swap(to.row_step, to.column_step);
    std::swap(size.rows, size.columns);
  }
  if (copy_in_bulk(bytes, from, to, size)) return;
  if (bytes == 1) return copy_elements<1>(from, to, size);
  if (bytes == 2) return copy_elements<2>(from, to, size);
  if (bytes == 4) return copy_elements<4>(from, to, size);
  if (bytes == 8) return copy_elements<8>(from, to, size);
  copy_elements<16>(from, to, size);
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
  if (is_complex(from_dtype) || is_complex(to_dtype)) {
    return cast_complex(from_dtype, from, to_dtype, to, size);
  }
  const Route route(from_dtype, to_dtype);
  if (!route.exists()) return cast_rare(from_dtype, from, to_dtype, to, size);
  route.cast(from, to, size);
}

}  // namespace sconce::cpu
