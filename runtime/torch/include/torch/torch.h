// The same with torch::nn::functional. There are no layers, optimizers or data loaders.
#ifndef SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_
#define SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_

#include <torch/script.h>

#include "sconce/runtime/torch/functional.h"

#endif  // SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_TORCH_H_
