// at::autocast, which governs this thread's tensor functions and models.
#ifndef SCONCE_RUNTIME_TORCH_AUTOCAST_H_
#define SCONCE_RUNTIME_TORCH_AUTOCAST_H_

#include "sconce/runtime/torch/options.h"

namespace c10::bridge {

struct Autocast {
  bool is_on;
  ScalarType dtype;
};

inline Autocast& autocast_of(DeviceType type) {
  thread_local std::map<DeviceType, Autocast> states;
  return states.try_emplace(type, Autocast{false, type == kCPU ? kBFloat16 : kHalf}).first->second;
}

inline void set_autocast(DeviceType type, Autocast state) {
  check(sconce_set_autocast(DeviceTypeName(type, true).c_str(),
                            state.is_on ? static_cast<SconceDType>(state.dtype) : -1));
  autocast_of(type) = state;
}

}  // namespace c10::bridge

namespace at::autocast {

inline bool is_autocast_enabled(DeviceType type) { return bridge::autocast_of(type).is_on; }
inline ScalarType get_autocast_dtype(DeviceType type) { return bridge::autocast_of(type).dtype; }
inline void set_autocast_enabled(DeviceType type, bool on) {
  bridge::set_autocast(type, {on, get_autocast_dtype(type)});
}
inline void set_autocast_dtype(DeviceType type, ScalarType dtype) {
  bridge::set_autocast(type, {is_autocast_enabled(type), dtype});
}

// The older names, which mean CUDA.
inline bool is_enabled() { return is_autocast_enabled(kCUDA); }
inline void set_enabled(bool on) { set_autocast_enabled(kCUDA, on); }

inline void clear_cache() {}  // No cast outlasts a change to its weight.

}  // namespace at::autocast

#endif  // SCONCE_RUNTIME_TORCH_AUTOCAST_H_
