// The same with torch::nn::functional. There are no layers, optimizers or data loaders.
#ifndef SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_
#define SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_

#include <torch/script.h>

SCONCE_TORCH_BEGIN_NAMES
#include "sconce/runtime/torch/functional.h"
SCONCE_TORCH_END_NAMES

#endif  // SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_
