// A torch.Generator as a value.
#ifndef SCONCE_RUNTIME_OPS_GENERATOR_VALUE_H_
#define SCONCE_RUNTIME_OPS_GENERATOR_VALUE_H_

#include "sconce/devices/prim/generator.h"
#include "sconce/ir/containers.h"

namespace sconce::ops {

inline constexpr char kGeneratorType[] = "Generator";

// Null for any other value.
inline prim::Generator* generator_in(const Value& value) {
  const ir::Object* object = value.as_object();
  if (object == nullptr || object->type->name != kGeneratorType) return nullptr;
  return static_cast<prim::Generator*>(object->native.get());
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_GENERATOR_VALUE_H_
