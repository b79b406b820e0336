// libtorch's inference API, over Sconce's C API. See docs/from-libtorch.md.
#ifndef SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_SCRIPT_H_
#define SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_SCRIPT_H_

// Lets a program tell which library it is built against.
#define TORCH_IS_SCONCE 1

#include "sconce/runtime/c/sconce.h"
#include "sconce/runtime/torch/standard.h"

SCONCE_TORCH_BEGIN_NAMES
#include "sconce/runtime/torch/autograd.h"
#include "sconce/runtime/torch/files.h"
#include "sconce/runtime/torch/functions.h"
#include "sconce/runtime/torch/indexing.h"
#include "sconce/runtime/torch/random.h"
SCONCE_TORCH_END_NAMES

#endif  // SCONCE_RUNTIME_TORCH_INCLUDE_TORCH_SCRIPT_H_
