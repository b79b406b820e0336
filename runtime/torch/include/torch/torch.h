// <torch/script.h>, with layers, optimizers and the rest. There are no data loaders.
#ifndef SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_
#define SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_

#include "sconce/runtime/torch/all.h"

#endif  // SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_
