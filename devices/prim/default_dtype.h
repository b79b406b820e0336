// Internal.
#ifndef SCONCE_DEVICES_PRIM_DEFAULT_DTYPE_H_
#define SCONCE_DEVICES_PRIM_DEFAULT_DTYPE_H_

#include <atomic>

#include "sconce/devices/dtype.h"

namespace sconce {

// What a float becomes where nothing else decides its dtype, in the whole process.
inline std::atomic<DType>& default_dtype() {
  static std::atomic<DType> dtype = DType::kFloat32;
  return dtype;
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_PRIM_DEFAULT_DTYPE_H_
