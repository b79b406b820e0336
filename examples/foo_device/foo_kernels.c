// The operations that foo computes itself, as plainly as they can be written: copies without a
// cast, and in float32 fills, arithmetic, small matrix products and small 2-D convolutions.
#include <math.h>
#include <string.h>

#include "foo.h"

enum {
  kMostSteps = 64,
  kMostMultiplications = 1 << 22,  // Beyond this, staging through the CPU is faster.
};

// Moves `at` to the next position in row-major order. Returns false after the last.
static bool advance(const SconceTensor* tensor, int64_t* at) {
  for (int32_t d = tensor->rank - 1; d >= 0; --d) {
    if (++at[d] < tensor->sizes[d]) return true;
    at[d] = 0;
  }
  return false;
}

static void* element(const SconceTensor* tensor, const int64_t* at) {
  int64_t offset = tensor->offset;
  for (int32_t d = 0; d < tensor->rank; ++d) offset += at[d] * tensor->strides[d];
  return foo_bytes(tensor->block) + offset * tensor->element_size;
}

static float* real(const SconceTensor* tensor, const int64_t* at) { return element(tensor, at); }

static bool is_float32(const SconceTensor* tensor) { return tensor->dtype == SCONCE_FLOAT32; }

static bool is_small(const SconceTensor* output, double terms_in_each) {
  double work = terms_in_each;
  for (int32_t d = 0; d < output->rank; ++d) work *= (double)output->sizes[d];
  return work <= kMostMultiplications;
}

static bool supports_copy(const SconceCopy* copy) {
  return copy->input->dtype == copy->output->dtype;
}

static void run_copy(const SconceCopy* copy) {
  int64_t at[SCONCE_MAX_RANK] = {0};
  do {
    memmove(element(copy->output, at), element(copy->input, at), copy->output->element_size);
  } while (advance(copy->output, at));
}

static bool supports_fill(const SconceFill* fill) { return is_float32(fill->output); }

static void run_fill(const SconceFill* fill) {
  int64_t at[SCONCE_MAX_RANK] = {0};
  do {
    *real(fill->output, at) = (float)fill->value.real;
  } while (advance(fill->output, at));
}

static bool supports_formula(const SconceElementwise* formula) {
  for (int32_t i = 0; i < formula->step_count; ++i) {
    const SconceStep* step = formula->steps[i];
    if (step->kind < SCONCE_STEP_INPUT || step->kind > SCONCE_STEP_CLAMP) return false;
    if (step->kind == SCONCE_STEP_INPUT && !is_float32(step->input)) return false;
  }
  return formula->step_count <= kMostSteps && formula->dtype == SCONCE_FLOAT32 &&
         is_float32(formula->output);
}

static float minimum(float a, float b) { return a < b || isnan(a) ? a : b; }
static float maximum(float a, float b) { return a > b || isnan(a) ? a : b; }

static float run_step(const SconceStep* step, const float* values, const int64_t* at) {
  if (step->kind == SCONCE_STEP_INPUT) return *real(step->input, at);
  if (step->kind == SCONCE_STEP_CONSTANT) return (float)step->constant.real;
  const float a = values[step->operands[0]];
  const float b = values[step->operands[1]];
  switch (step->kind) {
    case SCONCE_STEP_NEGATE:
      return -a;
    case SCONCE_STEP_ABS:
      return fabsf(a);
    case SCONCE_STEP_ADD:
      return a + b;
    case SCONCE_STEP_SUBTRACT:
      return a - b;
    case SCONCE_STEP_MULTIPLY:
      return a * b;
    case SCONCE_STEP_MINIMUM:
      return minimum(a, b);
    case SCONCE_STEP_MAXIMUM:
      return maximum(a, b);
    case SCONCE_STEP_CLAMP:
      return minimum(maximum(a, b), values[step->operands[2]]);
    default:  // SCONCE_STEP_IDENTITY
      return a;
  }
}

static void run_formula(const SconceElementwise* formula) {
  float values[kMostSteps] = {0};
  int64_t at[SCONCE_MAX_RANK] = {0};
  do {
    for (int32_t i = 0; i < formula->step_count; ++i) {
      values[i] = run_step(formula->steps[i], values, at);
    }
    *real(formula->output, at) = values[formula->step_count - 1];
  } while (advance(formula->output, at));
}

static bool supports_matmul(const SconceMatmul* matmul) {
  const int64_t depth = matmul->a->sizes[matmul->a->rank - 1];
  return is_float32(matmul->output) && is_small(matmul->output, (double)depth);
}

static void run_matmul(const SconceMatmul* matmul) {
  const int32_t last = matmul->output->rank - 1;
  int64_t at[SCONCE_MAX_RANK] = {0};
  int64_t in_a[SCONCE_MAX_RANK];
  int64_t in_b[SCONCE_MAX_RANK];
  do {
    memcpy(in_a, at, sizeof(at));
    memcpy(in_b, at, sizeof(at));
    double sum = matmul->addend == NULL ? 0 : *real(matmul->addend, at);
    for (int64_t k = 0; k < matmul->a->sizes[last]; ++k) {
      in_a[last] = in_b[last - 1] = k;
      sum += *real(matmul->a, in_a) * *real(matmul->b, in_b);
    }
    *real(matmul->output, at) = (float)sum;
  } while (advance(matmul->output, at));
}

static bool supports_convolution(const SconceConvolution* convolution) {
  const int64_t* filter = convolution->weight->sizes;
  return is_float32(convolution->output) && convolution->output->rank == 4 &&
         !convolution->is_transposed &&
         is_small(convolution->output, (double)(filter[1] * filter[2] * filter[3]));
}

// The output at (sample, channel, row, column).
static float convolve_at(const SconceConvolution* c, const int64_t* at) {
  const int64_t* filter = c->weight->sizes;
  const int64_t first_channel = at[1] / (filter[0] / c->groups) * filter[1];
  double sum = c->bias == NULL ? 0 : *real(c->bias, &at[1]);
  for (int64_t i = 0; i < filter[1] * filter[2] * filter[3]; ++i) {
    const int64_t tap[] = {at[1], i / filter[3] / filter[2], i / filter[3] % filter[2],
                           i % filter[3]};
    const int64_t y = at[2] * c->stride[0] + tap[2] * c->dilation[0] - c->padding[0];
    const int64_t x = at[3] * c->stride[1] + tap[3] * c->dilation[1] - c->padding[1];
    if (y < 0 || y >= c->input->sizes[2] || x < 0 || x >= c->input->sizes[3]) continue;
    const int64_t source[] = {at[0], first_channel + tap[1], y, x};
    sum += *real(c->input, source) * *real(c->weight, tap);
  }
  return (float)sum;
}

static void run_convolution(const SconceConvolution* convolution) {
  int64_t at[SCONCE_MAX_RANK] = {0};
  do {
    *real(convolution->output, at) = convolve_at(convolution, at);
  } while (advance(convolution->output, at));
}

bool foo_supports(const SconceOperation* operation) {
  switch (operation->kind) {
    case SCONCE_COPY:
      return supports_copy(operation->arguments);
    case SCONCE_FILL:
      return supports_fill(operation->arguments);
    case SCONCE_ELEMENTWISE:
      return supports_formula(operation->arguments);
    case SCONCE_MATMUL:
      return supports_matmul(operation->arguments);
    case SCONCE_CONVOLUTION:
      return supports_convolution(operation->arguments);
    default:
      return false;
  }
}

SconceCode foo_run(int32_t index, const SconceOperation* operation, SconceError* error) {
  if (operation->kind == SCONCE_COPY) run_copy(operation->arguments);
  if (operation->kind == SCONCE_FILL) run_fill(operation->arguments);
  if (operation->kind == SCONCE_ELEMENTWISE) run_formula(operation->arguments);
  if (operation->kind == SCONCE_MATMUL) run_matmul(operation->arguments);
  if (operation->kind == SCONCE_CONVOLUTION) run_convolution(operation->arguments);
  return SCONCE_OK;
}
