#include "sconce/devices/plugin/operation.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/fft.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/quantized.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::plugin {
namespace {

using prim::Elementwise;
using prim::Opcode;

static_assert(kMaxRank <= SCONCE_MAX_RANK);

// These enumerations are passed on by their numbers.
template <typename Enum>
constexpr int32_t number_of(Enum value) {
  return static_cast<int32_t>(value);
}
static_assert(number_of(prim::Distribution::kBinomial) == SCONCE_RANDOM_BINOMIAL &&
              number_of(prim::Reduce::kNorm) == SCONCE_REDUCE_NORM &&
              number_of(prim::Scan::kMax) == SCONCE_SCAN_MAX &&
              number_of(prim::Combine::kMax) == SCONCE_COMBINE_MAX &&
              number_of(prim::Cell::kLstm) == SCONCE_CELL_LSTM &&
              number_of(prim::Resample::Filter::kCubic) == SCONCE_FILTER_CUBIC &&
              number_of(prim::GridSample::Padding::kReflection) == SCONCE_OUTSIDE_REFLECTION &&
              number_of(prim::Normalize::kChannels) == SCONCE_NORMALIZE_CHANNELS &&
              number_of(prim::Softmax::kSafe) == SCONCE_SOFTMAX_SAFE);

constexpr std::pair<Opcode, SconceStepKind> kStepKinds[] = {
    {Opcode::kIdentity, SCONCE_STEP_IDENTITY},
    {Opcode::kNegate, SCONCE_STEP_NEGATE},
    {Opcode::kAbs, SCONCE_STEP_ABS},
    {Opcode::kAdd, SCONCE_STEP_ADD},
    {Opcode::kSubtract, SCONCE_STEP_SUBTRACT},
    {Opcode::kMultiply, SCONCE_STEP_MULTIPLY},
    {Opcode::kMinimum, SCONCE_STEP_MINIMUM},
    {Opcode::kMaximum, SCONCE_STEP_MAXIMUM},
    {Opcode::kClamp, SCONCE_STEP_CLAMP},
    {Opcode::kWhere, SCONCE_STEP_WHERE},
    {Opcode::kLess, SCONCE_STEP_LESS},
    {Opcode::kLessEqual, SCONCE_STEP_LESS_EQUAL},
    {Opcode::kGreater, SCONCE_STEP_GREATER},
    {Opcode::kGreaterEqual, SCONCE_STEP_GREATER_EQUAL},
    {Opcode::kEqual, SCONCE_STEP_EQUAL},
    {Opcode::kNotEqual, SCONCE_STEP_NOT_EQUAL},
    {Opcode::kDivide, SCONCE_STEP_DIVIDE},
    {Opcode::kSqrt, SCONCE_STEP_SQRT},
    {Opcode::kExp, SCONCE_STEP_EXP},
    {Opcode::kLog, SCONCE_STEP_LOG},
    {Opcode::kSin, SCONCE_STEP_SIN},
    {Opcode::kCos, SCONCE_STEP_COS},
    {Opcode::kTanh, SCONCE_STEP_TANH},
    {Opcode::kErf, SCONCE_STEP_ERF},
    {Opcode::kSigmoid, SCONCE_STEP_SIGMOID},
    {Opcode::kSilu, SCONCE_STEP_SILU},
    {Opcode::kGelu, SCONCE_STEP_GELU},
    {Opcode::kPow, SCONCE_STEP_POW},
    {Opcode::kSign, SCONCE_STEP_SIGN},
    {Opcode::kFloorDivide, SCONCE_STEP_FLOOR_DIVIDE},
    {Opcode::kTruncDivide, SCONCE_STEP_TRUNC_DIVIDE},
    {Opcode::kRemainder, SCONCE_STEP_REMAINDER},
    {Opcode::kFmod, SCONCE_STEP_FMOD},
    {Opcode::kFloor, SCONCE_STEP_FLOOR},
    {Opcode::kCeil, SCONCE_STEP_CEIL},
    {Opcode::kTrunc, SCONCE_STEP_TRUNC},
    {Opcode::kRound, SCONCE_STEP_ROUND},
    {Opcode::kBitNot, SCONCE_STEP_BIT_NOT},
    {Opcode::kBitAnd, SCONCE_STEP_BIT_AND},
    {Opcode::kBitOr, SCONCE_STEP_BIT_OR},
    {Opcode::kBitXor, SCONCE_STEP_BIT_XOR},
    {Opcode::kLogicalNot, SCONCE_STEP_LOGICAL_NOT},
    {Opcode::kLogicalAnd, SCONCE_STEP_LOGICAL_AND},
    {Opcode::kLogicalOr, SCONCE_STEP_LOGICAL_OR},
    {Opcode::kIsInf, SCONCE_STEP_IS_INF},
    {Opcode::kExpm1, SCONCE_STEP_EXPM1},
    {Opcode::kLog1p, SCONCE_STEP_LOG1P},
    {Opcode::kAtan2, SCONCE_STEP_ATAN2},
    {Opcode::kElu, SCONCE_STEP_ELU},
    {Opcode::kPrelu, SCONCE_STEP_PRELU},
};

std::optional<SconceStepKind> step_kind(Opcode opcode, int minor_version) {
  for (const auto& [known, kind] : kStepKinds) {
    if (known == opcode && (minor_version > 0 || kind <= SCONCE_STEP_GELU)) return kind;
  }
  return std::nullopt;
}

bool is_offered(DType dtype) {
  return dtype <= DType::kFloat64 || dtype == DType::kBool || dtype == DType::kBFloat16;
}

bool are_offered(Tensors tensors) {
  return std::all_of(tensors.begin(), tensors.end(),
                     [](const Tensor& t) { return !t.defined() || is_offered(t.dtype()); });
}

SconceNumber number_from(Scalar number) { return {number.to_int(), number.to_double()}; }

}  // namespace

Operation::Operation(const Launch& launch, int minor_version, bool has_blocks)
    : launch_(launch), has_blocks_(has_blocks) {
  if (launch.primitive != Primitive::kFft &&
      !(are_offered(launch.inputs) && are_offered(launch.outputs)))
    return;
  offer_first_kinds(minor_version);
  if (minor_version == 0) return;
  offer_array_kinds();
  offer_layer_kinds();
  offer_image_kinds();
}

template <typename T>
T* Operation::keep_array(size_t count) {
  const auto items = std::make_shared<std::vector<T>>(count);
  kept_.push_back(items);
  return items->data();
}

template <typename Struct>
Struct* Operation::keep(Struct value) {
  value.struct_size = sizeof(Struct);
  return static_cast<Struct*>(kept_.emplace_back(std::make_shared<Struct>(value)).get());
}

template <typename Arguments>
void Operation::offer(SconceOperationKind kind, Arguments arguments) {
  operation_ = keep(SconceOperation{.kind = kind, .arguments = keep(arguments)});
}

SconceTensor* Operation::describe(Tensors tensors, size_t i) {
  if (i >= tensors.size() || !tensors[i].defined()) return nullptr;
  const Tensor& tensor = tensors[i];
  return keep(SconceTensor{.block = has_blocks_ ? tensor.storage()->handle() : nullptr,
                           .dtype = static_cast<SconceDType>(tensor.dtype()),
                           .element_size = static_cast<int32_t>(element_size(tensor.dtype())),
                           .rank = static_cast<int32_t>(tensor.dim()),
                           .offset = tensor.storage_offset(),
                           .sizes = tensor.sizes().data(),
                           .strides = tensor.strides().data()});
}

// Inputs, constants and steps become one list, in that order.
void Operation::offer_formula(int minor_version) {
  const Elementwise& program = *launch_.as<Elementwise>();
  if (!is_offered(program.dtype)) return;
  const SconceTensor* result = output();
  auto* const steps = keep_array<const SconceStep*>(Elementwise::kSlots);
  auto* const strides = keep_array<Shape>(launch_.inputs.size());
  int32_t position_of_slot[Elementwise::kSlots];
  int32_t count = 0;
  const auto add_step = [&](int slot, SconceStepKind kind) -> SconceStep& {
    SconceStep* step = keep(SconceStep{.kind = kind});
    position_of_slot[slot] = count;
    steps[count++] = step;
    return *step;
  };

  for (int i = 0; i < std::ssize(launch_.inputs); ++i) {
    strides[i] = broadcast_strides(launch_.inputs[i], launch_.outputs[0].sizes());
    SconceTensor* spread = input(i);
    spread->rank = result->rank;
    spread->sizes = result->sizes;
    spread->strides = strides[i].data();
    add_step(i, SCONCE_STEP_INPUT).input = spread;
  }
  for (int i = 0; i < program.constant_count; ++i) {
    add_step(Elementwise::kFirstConstant + i, SCONCE_STEP_CONSTANT).constant =
        number_from(program.constants[i]);
  }
  for (int i = 0; i < program.step_count; ++i) {
    const std::optional<SconceStepKind> kind = step_kind(program.steps[i].opcode, minor_version);
    if (!kind) return;
    SconceStep& step = add_step(Elementwise::kFirstStep + i, *kind);
    for (int k = 0; k < 3; ++k) step.operands[k] = position_of_slot[program.steps[i].operands[k]];
  }
  offer(SCONCE_ELEMENTWISE, SconceElementwise{.dtype = static_cast<SconceDType>(program.dtype),
                                              .step_count = count,
                                              .steps = steps,
                                              .output = result});
}

void Operation::offer_first_kinds(int minor_version) {
  if (launch_.primitive == Primitive::kCopy) {
    offer(SCONCE_COPY, SconceCopy{.input = input(0), .output = output()});
  } else if (const auto* fill = launch_.as<prim::Fill>()) {
    offer(SCONCE_FILL, SconceFill{.value = number_from(fill->value), .output = output()});
  } else if (launch_.primitive == Primitive::kElementwise) {
    offer_formula(minor_version);
  } else if (launch_.primitive == Primitive::kMatmul) {
    offer(SCONCE_MATMUL,
          SconceMatmul{.a = input(0), .b = input(1), .addend = input(2), .output = output()});
  } else if (const auto* convolution = launch_.as<prim::Convolution>()) {
    offer(SCONCE_CONVOLUTION, SconceConvolution{.input = input(0),
                                                .weight = input(1),
                                                .bias = input(2),
                                                .output = output(),
                                                .stride = convolution->stride,
                                                .padding = convolution->padding,
                                                .dilation = convolution->dilation,
                                                .groups = convolution->groups,
                                                .is_transposed = convolution->transposed});
  }
}

void Operation::offer_array_kinds() {
  const auto address = [this](const prim::Addressing& from) {
    const auto count = static_cast<int32_t>(launch_.inputs.size() - 1);
    auto* const indices = keep_array<const SconceTensor*>(count);
    for (int32_t i = 0; i < count; ++i) indices[i] = input(i + 1);
    return keep(SconceAddressing{.indexed_dims = from.indexed_dims,
                                 .index_only_dims = from.index_only_dims,
                                 .trailing_dims = from.trailing_dims,
                                 .wraps = from.wraps,
                                 .index_count = count,
                                 .indices = indices});
  };
  if (const auto* sequence = launch_.as<prim::Sequence>()) {
    offer(SCONCE_SEQUENCE,
          SconceSequence{.start = number_from(sequence->start),
                         .step = number_from(sequence->step),
                         .is_integer = sequence->start.is_int() && sequence->step.is_int(),
                         .output = output()});
  } else if (const auto* random = launch_.as<prim::Random>()) {
    offer(SCONCE_RANDOM, SconceRandom{.distribution = number_of(random->distribution),
                                      .low = random->low,
                                      .count = random->count,
                                      .seed = random->seed,
                                      .position = random->position,
                                      .parameters = {input(0), input(1)},
                                      .output = output()});
  } else if (const auto* reduce = launch_.as<prim::Reduce>()) {
    offer(SCONCE_REDUCE, SconceReduce{.reduction = number_of(reduce->op),
                                      .parameter = reduce->parameter,
                                      .input = input(0),
                                      .output = output(),
                                      .second = output(1)});
  } else if (const auto* scan = launch_.as<prim::Scan>()) {
    offer(SCONCE_SCAN, SconceScan{.kind = number_of(scan->op),
                                  .dim = scan->dim,
                                  .input = input(0),
                                  .output = output(),
                                  .positions = output(1)});
  } else if (const auto* sort = launch_.as<prim::Sort>()) {
    offer(SCONCE_SORT, SconceSort{.dim = sort->dim,
                                  .is_descending = sort->descending,
                                  .input = input(0),
                                  .output = output(),
                                  .positions = output(1)});
  } else if (const auto* search = launch_.as<prim::Search>()) {
    offer(
        SCONCE_SEARCH,
        SconceSearch{
            .is_right = search->right, .sorted = input(0), .values = input(1), .output = output()});
  } else if (const auto* gather = launch_.as<prim::Gather>()) {
    offer(SCONCE_GATHER,
          SconceGather{
              .addressing = address(gather->addressing), .table = input(0), .output = output()});
  } else if (const auto* scatter = launch_.as<prim::Scatter>()) {
    offer(SCONCE_SCATTER, SconceScatter{.addressing = address(scatter->addressing),
                                        .combine = number_of(scatter->combine),
                                        .selection = input(0),
                                        .output = output()});
  } else if (const auto* compact = launch_.as<prim::Compact>()) {
    offer(SCONCE_COMPACT, SconceCompact{.padding = compact->padding,
                                        .input = input(0),
                                        .count = output(),
                                        .coordinates = output(1)});
  } else if (const auto* fft = launch_.as<prim::Fft>()) {
    offer(SCONCE_FFT, SconceFft{.is_inverse = fft->inverse,
                                .length = fft->length,
                                .scale = fft->scale,
                                .input = input(0),
                                .output = output()});
  }
}

void Operation::offer_layer_kinds() {
  const auto integer_layer = [this](const prim::IntegerLayer& from) {
    return keep(SconceIntegerLayer{.input_scale = from.input.scale,
                                   .input_zero_point = from.input.zero_point,
                                   .output_scale = from.output.scale,
                                   .output_zero_point = from.output.zero_point,
                                   .reduces_range = from.reduces_range,
                                   .has_relu = from.relu,
                                   .input = input(0),
                                   .weights = input(1),
                                   .sums = input(2),
                                   .zero_points = input(3),
                                   .scales = input(4),
                                   .bias = input(5),
                                   .output = output()});
  };
  const auto pass = [this](const prim::Recurrent& from,
                           size_t number) -> const SconceRecurrentPass* {
    const size_t at = number * prim::Recurrent::kInputsPerPass;
    if (at >= launch_.inputs.size()) return nullptr;
    return keep(SconceRecurrentPass{.is_reversed = from.reverse[number],
                                    .gates = input(at),
                                    .weight = input(at + 1),
                                    .bias = input(at + 2),
                                    .projection = input(at + 3),
                                    .hidden = input(at + 4),
                                    .cell = input(at + 5)});
  };
  if (const auto* product = launch_.as<prim::QuantizedMatmul>()) {
    offer(SCONCE_QUANTIZED_MATMUL, SconceQuantizedMatmul{.layer = integer_layer(product->layer)});
  } else if (const auto* convolution = launch_.as<prim::QuantizedConvolution>()) {
    offer(SCONCE_QUANTIZED_CONVOLUTION,
          SconceQuantizedConvolution{.layer = integer_layer(convolution->layer),
                                     .taps = convolution->taps,
                                     .stride = convolution->stride,
                                     .dilation = convolution->dilation,
                                     .spacing = convolution->spacing,
                                     .padding = convolution->padding,
                                     .groups = convolution->groups});
  } else if (const auto* attention = launch_.as<prim::Attention>()) {
    offer(SCONCE_ATTENTION, SconceAttention{.scale = attention->scale,
                                            .is_causal = attention->causal,
                                            .query = input(0),
                                            .key = input(1),
                                            .value = input(2),
                                            .mask = input(3),
                                            .output = output()});
  } else if (const auto* recurrent = launch_.as<prim::Recurrent>()) {
    offer(SCONCE_RECURRENT, SconceRecurrent{.cell = number_of(recurrent->cell),
                                            .passes = {pass(*recurrent, 0), pass(*recurrent, 1)},
                                            .output = output(),
                                            .last_hidden = output(1),
                                            .last_cell = output(2)});
  } else if (const auto* normalize = launch_.as<prim::Normalize>()) {
    offer(SCONCE_NORMALIZE, SconceNormalize{.kind = number_of(normalize->kind),
                                            .size = normalize->size,
                                            .epsilon = normalize->epsilon,
                                            .input = input(0),
                                            .weight = input(1),
                                            .bias = input(2),
                                            .given_mean = input(3),
                                            .given_variance = input(4),
                                            .output = output(),
                                            .mean = output(1),
                                            .inverse_deviation = output(2)});
  } else if (const auto* softmax = launch_.as<prim::Softmax>()) {
    offer(SCONCE_SOFTMAX, SconceSoftmax{.form = number_of(softmax->form),
                                        .dim = softmax->dim,
                                        .input = input(0),
                                        .output = output()});
  }
}

void Operation::offer_image_kinds() {
  if (const auto* pool = launch_.as<prim::Pool>()) {
    SconcePool arguments = {.is_average = pool->kind == prim::Pool::Kind::kAverage,
                            .is_adaptive = pool->adaptive,
                            .counts_padding = pool->counts_padding,
                            .divisor = pool->divisor,
                            .input = input(0),
                            .output = output(),
                            .positions = output(1)};
    for (int d = 0; d < std::ssize(pool->axes); ++d) {
      arguments.kernel[d] = pool->axes[d].kernel;
      arguments.stride[d] = pool->axes[d].stride;
      arguments.padding[d] = pool->axes[d].padding;
      arguments.dilation[d] = pool->axes[d].dilation;
    }
    offer(SCONCE_POOL, arguments);
  } else if (const auto* resample = launch_.as<prim::Resample>()) {
    offer(SCONCE_RESAMPLE,
          SconceResample{.filter = number_of(resample->filter),
                         .aligns_corners = resample->align_corners,
                         .antialiases = resample->antialias,
                         .scales = {resample->scales[0], resample->scales[1], resample->scales[2]},
                         .input = input(0),
                         .output = output()});
  } else if (const auto* grid = launch_.as<prim::GridSample>()) {
    constexpr SconceFilter kFilters[] = {SCONCE_FILTER_LINEAR, SCONCE_FILTER_NEAREST,
                                         SCONCE_FILTER_CUBIC};
    offer(SCONCE_GRID_SAMPLE, SconceGridSample{.filter = kFilters[number_of(grid->filter)],
                                               .outside = number_of(grid->padding),
                                               .aligns_corners = grid->align_corners,
                                               .input = input(0),
                                               .points = input(1),
                                               .output = output()});
  }
}

}  // namespace sconce::plugin
