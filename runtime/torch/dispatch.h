// AT_DISPATCH_*(dtype, name, body): runs the lambda `body` with `scalar_t` as the C++ type of the
// dtype's elements.
#ifndef SCONCE_RUNTIME_TORCH_DISPATCH_H_
#define SCONCE_RUNTIME_TORCH_DISPATCH_H_

#include "sconce/runtime/torch/dtype.h"

#define SCONCE_DISPATCH_CASE(Element, ...)     \
  case ::c10::bridge::dtype_of<Element>(): {   \
    using scalar_t [[maybe_unused]] = Element; \
    return __VA_ARGS__();                      \
  }
#define SCONCE_DISPATCH_FLOATS(...)        \
  SCONCE_DISPATCH_CASE(float, __VA_ARGS__) \
  SCONCE_DISPATCH_CASE(double, __VA_ARGS__)
#define SCONCE_DISPATCH_INTEGERS(...)        \
  SCONCE_DISPATCH_CASE(uint8_t, __VA_ARGS__) \
  SCONCE_DISPATCH_CASE(int8_t, __VA_ARGS__)  \
  SCONCE_DISPATCH_CASE(int16_t, __VA_ARGS__) \
  SCONCE_DISPATCH_CASE(int32_t, __VA_ARGS__) \
  SCONCE_DISPATCH_CASE(int64_t, __VA_ARGS__)

#define AT_DISPATCH_SWITCH(type, name, ...)                                         \
  [&] {                                                                             \
    switch (const ::c10::ScalarType dispatched = ::c10::bridge::dispatched(type)) { \
      __VA_ARGS__                                                                   \
      default:                                                                      \
        C10_THROW_ERROR(NotImplementedError,                                        \
                        ::c10::str(name, " is not implemented for ", dispatched));  \
    }                                                                               \
  }()

#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, SCONCE_DISPATCH_FLOATS(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                             \
                     SCONCE_DISPATCH_FLOATS(__VA_ARGS__)     \
                         SCONCE_DISPATCH_CASE(::c10::Half, __VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, SCONCE_DISPATCH_INTEGERS(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,               \
                     SCONCE_DISPATCH_FLOATS(__VA_ARGS__) SCONCE_DISPATCH_INTEGERS(__VA_ARGS__))

namespace c10::bridge {

inline ScalarType dispatched(ScalarType dtype) { return dtype; }
inline ScalarType dispatched(caffe2::TypeMeta dtype) { return dtype.toScalarType(); }

}  // namespace c10::bridge

#endif  // SCONCE_RUNTIME_TORCH_DISPATCH_H_
