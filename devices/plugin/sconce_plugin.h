// The interface between Sconce and a device in a shared library. It is plain C11, and this header
// is all that a plug-in needs: it links to nothing of Sconce's.
//
// Versions. Sconce loads any plug-in of its own major version. Within one, structs only grow at the
// end and lists of constants only gain members. Each struct starts with its size as its maker knows
// it, so test SCONCE_HAS_FIELD before reading a field newer than 1.0, and decline any operation,
// step or dtype that you do not know.
//
// Threads and lifetimes. Any thread may call any function, several at once. What Sconce passes in
// is valid until the function returns. A started plug-in is never unloaded.
#ifndef SCONCE_DEVICES_PLUGIN_SCONCE_PLUGIN_H_
#define SCONCE_DEVICES_PLUGIN_SCONCE_PLUGIN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SCONCE_PLUGIN_MAJOR_VERSION 1
#define SCONCE_PLUGIN_MINOR_VERSION 0

#define SCONCE_HAS_FIELD(type, pointer, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

// Errors.

typedef int32_t SconceCode;
enum {
  SCONCE_OK = 0,
  SCONCE_FAILED = 1,  // For anything else.
  SCONCE_OUT_OF_MEMORY = 2,
  SCONCE_INVALID_ARGUMENT = 3,
  SCONCE_UNAVAILABLE = 4,  // The hardware or its driver is missing or lost.
};

// A function that fails writes why into `message`, as a C string.
typedef struct SconceError {
  size_t struct_size;
  char message[512];
} SconceError;

// Tensors.

// The numbers are PyTorch's. An operation on any other dtype is not offered to a plug-in.
typedef int32_t SconceDType;
enum {
  SCONCE_UINT8 = 0,
  SCONCE_INT8 = 1,
  SCONCE_INT16 = 2,
  SCONCE_INT32 = 3,
  SCONCE_INT64 = 4,
  SCONCE_FLOAT16 = 5,
  SCONCE_FLOAT32 = 6,
  SCONCE_FLOAT64 = 7,
  SCONCE_BOOL = 11,
  SCONCE_BFLOAT16 = 15,
};

#define SCONCE_MAX_RANK 32

// The element at (i, j, ...) is number offset + i * strides[0] + j * strides[1] + ... of the block.
// Strides may be 0 but are never negative, and every element is inside the block.
typedef struct SconceTensor {
  size_t struct_size;
  void* block;  // A handle from allocate(). It may be null if there are no elements.
  SconceDType dtype;
  int32_t element_size;
  int32_t rank;
  int64_t offset;
  const int64_t* sizes;
  const int64_t* strides;
} SconceTensor;

// One number, both ways: read `integer` for an integer dtype and `real` for any other.
typedef struct SconceNumber {
  int64_t integer;
  double real;
} SconceNumber;

// Operations. An output is never empty and has any strides. An input either does not overlap it or,
// in a copy or a formula, may be the very same view.

// output = input, cast to the output's dtype. They have one shape.
typedef struct SconceCopy {
  size_t struct_size;
  const SconceTensor* input;
  const SconceTensor* output;
} SconceCopy;

typedef struct SconceFill {
  size_t struct_size;
  SconceNumber value;
  const SconceTensor* output;
} SconceFill;

// With a, b and c the values of a step's operands:
typedef int32_t SconceStepKind;
enum {
  SCONCE_STEP_INPUT = 0,     // The element of `input`.
  SCONCE_STEP_CONSTANT = 1,  // `constant`.
  SCONCE_STEP_IDENTITY = 2,
  SCONCE_STEP_NEGATE = 3,
  SCONCE_STEP_ABS = 4,
  SCONCE_STEP_ADD = 5,  // Integers wrap.
  SCONCE_STEP_SUBTRACT = 6,
  SCONCE_STEP_MULTIPLY = 7,
  SCONCE_STEP_MINIMUM = 8,  // NaN wins, here and in the next two.
  SCONCE_STEP_MAXIMUM = 9,
  SCONCE_STEP_CLAMP = 10,  // minimum(maximum(a, b), c)
  SCONCE_STEP_WHERE = 11,  // a != 0 ? b : c
  SCONCE_STEP_LESS = 12,   // A test gives 0 or 1.
  SCONCE_STEP_LESS_EQUAL = 13,
  SCONCE_STEP_GREATER = 14,
  SCONCE_STEP_GREATER_EQUAL = 15,
  SCONCE_STEP_EQUAL = 16,
  SCONCE_STEP_NOT_EQUAL = 17,
  SCONCE_STEP_DIVIDE = 18,  // This and the rest come only with a floating dtype.
  SCONCE_STEP_SQRT = 19,
  SCONCE_STEP_EXP = 20,
  SCONCE_STEP_LOG = 21,
  SCONCE_STEP_SIN = 22,
  SCONCE_STEP_COS = 23,
  SCONCE_STEP_TANH = 24,
  SCONCE_STEP_ERF = 25,
  SCONCE_STEP_SIGMOID = 26,
  SCONCE_STEP_SILU = 27,  // a * sigmoid(a)
  SCONCE_STEP_GELU = 28,  // a * (1 + erf(a / sqrt(2))) / 2
};

typedef struct SconceStep {
  size_t struct_size;
  SconceStepKind kind;
  int32_t operands[3];  // Positions of earlier steps. Those that the kind does not use are valid.
  const SconceTensor* input;  // It has the output's shape, and any dtype.
  SconceNumber constant;
} SconceStep;

// A formula. For each element, run the steps in order and store the last value, cast to the
// output's dtype. Compute in `dtype` or a wider type of its kind, and in at least float32 if it is
// floating.
typedef struct SconceElementwise {
  size_t struct_size;
  SconceDType dtype;
  int32_t step_count;
  const SconceStep* const* steps;
  const SconceTensor* output;
} SconceElementwise;

// output[..., m, n] = addend[..., m, n] + the sum over k of a[..., m, k] * b[..., k, n]. All have
// one rank, one dtype and the same batch sizes. Sum 16-bit floats in float32.
typedef struct SconceMatmul {
  size_t struct_size;
  const SconceTensor* a;
  const SconceTensor* b;
  const SconceTensor* addend;  // May be null.
  const SconceTensor* output;
} SconceMatmul;

// `input` and `output` are [batch, channels] and then 1 to 3 spatial dimensions; the three arrays
// have a value for each of those. All tensors have one dtype. Channels are split into `groups`
// equal runs, and each run of outputs sees one run of inputs.
//
// Tap t of the weight joins output position p to input position p * stride + t * dilation -
// padding, wherever that exists, and the weight is [outputs, inputs / groups, taps...]. If
// `is_transposed`, input and output trade places in that sentence.
typedef struct SconceConvolution {
  size_t struct_size;
  const SconceTensor* input;
  const SconceTensor* weight;
  const SconceTensor* bias;  // [output channels], or null.
  const SconceTensor* output;
  const int64_t* stride;
  const int64_t* padding;
  const int64_t* dilation;
  int64_t groups;
  bool is_transposed;
} SconceConvolution;

typedef int32_t SconceOperationKind;
enum {
  SCONCE_COPY = 0,
  SCONCE_FILL = 1,
  SCONCE_ELEMENTWISE = 2,
  SCONCE_MATMUL = 3,
  SCONCE_CONVOLUTION = 4,
};

typedef struct SconceOperation {
  size_t struct_size;
  SconceOperationKind kind;
  const void* arguments;  // A SconceCopy for SCONCE_COPY, and so on.
} SconceOperation;

// The plug-in. `index` says which of its devices is meant.

typedef struct SconcePlugin {
  size_t struct_size;     // sizeof(SconcePlugin)
  int32_t major_version;  // SCONCE_PLUGIN_MAJOR_VERSION
  int32_t minor_version;  // SCONCE_PLUGIN_MINOR_VERSION
  const char* name;       // The device type, in letters and '_'.

  // Required. A block is any handle but null, which Sconce only passes back. Sconce never asks for
  // zero bytes and keeps every range inside its block. A copy has finished when it returns.
  SconceCode (*allocate)(int32_t index, size_t bytes, void** block, SconceError* error);
  void (*release)(int32_t index, void* block, size_t bytes);
  SconceCode (*copy_from_host)(int32_t index, void* block, size_t offset, const void* from,
                               size_t bytes, SconceError* error);
  SconceCode (*copy_to_host)(int32_t index, void* block, size_t offset, void* to, size_t bytes,
                             SconceError* error);

  // The rest may be null or zero.

  // Called before any other function, and again only if it failed. `device_count` starts at 1 and
  // may be raised to 128.
  SconceCode (*start)(int32_t* device_count, SconceError* error);

  // A few words for people. The string must outlive the call.
  const char* (*describe)(int32_t index);

  // Both or neither. What `supports` declines is staged through the CPU; it must not use the
  // tensors' blocks, which may be null. `run` may return early if later calls see its results.
  bool (*supports)(const SconceOperation* operation);
  SconceCode (*run)(int32_t index, const SconceOperation* operation, SconceError* error);

  // Nonzero lets "privateuseone" name this device too.
  int64_t is_privateuseone;
} SconcePlugin;

// The one symbol that a plug-in exports. It returns a constant, and leaves all work to `start`.
__attribute__((visibility("default"))) const SconcePlugin* sconce_get_plugin(void);

#ifdef __cplusplus
}
#endif

#endif  // SCONCE_DEVICES_PLUGIN_SCONCE_PLUGIN_H_
