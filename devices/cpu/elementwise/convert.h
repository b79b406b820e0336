#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_CONVERT_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_CONVERT_H_

#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/dtype.h"

namespace sconce::cpu {

// Copies a tile with any steps, casting as prim::Copy defines.
void convert(DType from_dtype, Tile from, DType to_dtype, Tile to, TileSize size);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_CONVERT_H_
