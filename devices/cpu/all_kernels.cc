#include "sconce/devices/cpu/kernel_set.h"

namespace sconce::cpu {
namespace {

Kernel for_primitive(Primitive primitive) {
#define SCONCE_CASE(name, kernel) \
  case Primitive::name:           \
    return kernel;
  switch (primitive) {
    SCONCE_CPU_KERNELS(SCONCE_CASE)
    case Primitive::kHostRoutine:
      break;
  }
#undef SCONCE_CASE
  return nullptr;
}

}  // namespace

KernelSet linked_kernels() { return {for_primitive, plan::compile, plan::run_packed}; }

}  // namespace sconce::cpu
