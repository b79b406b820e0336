#ifndef SCONCE_DEVICES_PRIM_FLOPS_H_
#define SCONCE_DEVICES_PRIM_FLOPS_H_

#include "sconce/devices/launch.h"

namespace sconce::prim {

// The multiplications and additions in the textbook form of a product, convolution, attention or
// recurrent pass, and 0 for other primitives.
double count_flops(const Launch& launch);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_FLOPS_H_
