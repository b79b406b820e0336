// The unit of work of every kernel in this folder: a few rows of a few columns, and if those
// are very few, several such planes.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_TILE_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_TILE_H_

#include <cstdint>

namespace sconce::cpu {

struct TileSize {
  int64_t rows;
  int64_t columns;
  int64_t planes = 1;
};

// Where one operand's elements are. The steps count elements, and 0 repeats one.
struct Tile {
  template <typename T>
  T* row(int64_t index) const {
    return static_cast<T*>(data) + index * row_step;
  }

  void* data;
  int64_t row_step;
  int64_t column_step;
  int64_t plane_step;
};

// One step of an elementwise program, on one plane. The operands' column steps are 0 or 1, and the
// result's is 1.
struct StepCall {
  Tile operands[3];
  Tile result;
  TileSize size;
};

// Returns false if the step is not defined for one of the values.
using StepFunction = bool (*)(const StepCall& call);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_TILE_H_
