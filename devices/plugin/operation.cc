#include "sconce/devices/plugin/operation.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::plugin {
namespace {

using prim::Elementwise;
using prim::Opcode;
using Use = absl::FunctionRef<void(const SconceOperation&)>;

static_assert(kMaxRank <= SCONCE_MAX_RANK);

constexpr std::pair<Opcode, SconceStepKind> kStepKinds[] = {
    {Opcode::kIdentity, SCONCE_STEP_IDENTITY}, {Opcode::kNegate, SCONCE_STEP_NEGATE},
    {Opcode::kAbs, SCONCE_STEP_ABS},           {Opcode::kAdd, SCONCE_STEP_ADD},
    {Opcode::kSubtract, SCONCE_STEP_SUBTRACT}, {Opcode::kMultiply, SCONCE_STEP_MULTIPLY},
    {Opcode::kMinimum, SCONCE_STEP_MINIMUM},   {Opcode::kMaximum, SCONCE_STEP_MAXIMUM},
    {Opcode::kClamp, SCONCE_STEP_CLAMP},       {Opcode::kWhere, SCONCE_STEP_WHERE},
    {Opcode::kLess, SCONCE_STEP_LESS},         {Opcode::kLessEqual, SCONCE_STEP_LESS_EQUAL},
    {Opcode::kGreater, SCONCE_STEP_GREATER},   {Opcode::kGreaterEqual, SCONCE_STEP_GREATER_EQUAL},
    {Opcode::kEqual, SCONCE_STEP_EQUAL},       {Opcode::kNotEqual, SCONCE_STEP_NOT_EQUAL},
    {Opcode::kDivide, SCONCE_STEP_DIVIDE},     {Opcode::kSqrt, SCONCE_STEP_SQRT},
    {Opcode::kExp, SCONCE_STEP_EXP},           {Opcode::kLog, SCONCE_STEP_LOG},
    {Opcode::kSin, SCONCE_STEP_SIN},           {Opcode::kCos, SCONCE_STEP_COS},
    {Opcode::kTanh, SCONCE_STEP_TANH},         {Opcode::kErf, SCONCE_STEP_ERF},
    {Opcode::kSigmoid, SCONCE_STEP_SIGMOID},   {Opcode::kSilu, SCONCE_STEP_SILU},
    {Opcode::kGelu, SCONCE_STEP_GELU},
};

std::optional<SconceStepKind> step_kind(Opcode opcode) {
  for (const auto& [known, kind] : kStepKinds) {
    if (known == opcode) return kind;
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

SconceNumber describe(Scalar number) { return {number.to_int(), number.to_double()}; }

// The result points into `tensor`.
SconceTensor describe(const Tensor& tensor) {
  return {sizeof(SconceTensor),
          tensor.storage()->handle(),
          static_cast<SconceDType>(tensor.dtype()),
          static_cast<int32_t>(element_size(tensor.dtype())),
          static_cast<int32_t>(tensor.dim()),
          tensor.storage_offset(),
          tensor.sizes().data(),
          tensor.strides().data()};
}

// The tensors of a launch that has one output. No offered primitive has more inputs than a formula.
class Operands {
 public:
  explicit Operands(const Launch& launch) : output_(describe(launch.outputs[0])) {
    for (size_t i = 0; i < launch.inputs.size(); ++i) {
      if (launch.inputs[i].defined()) inputs_[i] = describe(launch.inputs[i]);
    }
  }

  // Null if it is absent.
  SconceTensor* input(size_t i) { return inputs_[i].struct_size == 0 ? nullptr : &inputs_[i]; }
  const SconceTensor* output() const { return &output_; }

 private:
  SconceTensor inputs_[Elementwise::kMaxInputs] = {};
  SconceTensor output_;
};

template <typename Arguments>
void offer(SconceOperationKind kind, Arguments arguments, Use use) {
  arguments.struct_size = sizeof(Arguments);
  use({sizeof(SconceOperation), kind, &arguments});
}

// Inputs, constants and steps become one list, in that order.
void offer_formula(const Launch& launch, const Elementwise& program, Use use) {
  if (!is_offered(program.dtype)) return;
  Operands operands(launch);
  Shape strides[Elementwise::kMaxInputs];
  SconceStep steps[Elementwise::kSlots];
  const SconceStep* pointers[Elementwise::kSlots];
  int32_t position_of_slot[Elementwise::kSlots];
  int32_t count = 0;
  const auto add_step = [&](int slot, SconceStepKind kind) -> SconceStep& {
    position_of_slot[slot] = count;
    pointers[count] = &steps[count];
    return steps[count++] = {sizeof(SconceStep), kind};
  };

  for (int i = 0; i < std::ssize(launch.inputs); ++i) {
    strides[i] = broadcast_strides(launch.inputs[i], launch.outputs[0].sizes());
    SconceTensor* input = operands.input(i);
    input->rank = operands.output()->rank;
    input->sizes = operands.output()->sizes;
    input->strides = strides[i].data();
    add_step(i, SCONCE_STEP_INPUT).input = input;
  }
  for (int i = 0; i < program.constant_count; ++i) {
    add_step(Elementwise::kFirstConstant + i, SCONCE_STEP_CONSTANT).constant =
        describe(program.constants[i]);
  }
  for (int i = 0; i < program.step_count; ++i) {
    const std::optional<SconceStepKind> kind = step_kind(program.steps[i].opcode);
    if (!kind) return;
    SconceStep& step = add_step(Elementwise::kFirstStep + i, *kind);
    for (int k = 0; k < 3; ++k) step.operands[k] = position_of_slot[program.steps[i].operands[k]];
  }
  offer(SCONCE_ELEMENTWISE,
        SconceElementwise{.dtype = static_cast<SconceDType>(program.dtype),
                          .step_count = count,
                          .steps = pointers,
                          .output = operands.output()},
        use);
}

void offer_convolution(const Launch& launch, const prim::Convolution& parameters, Use use) {
  Operands operands(launch);
  offer(SCONCE_CONVOLUTION,
        SconceConvolution{.input = operands.input(0),
                          .weight = operands.input(1),
                          .bias = operands.input(2),
                          .output = operands.output(),
                          .stride = parameters.stride,
                          .padding = parameters.padding,
                          .dilation = parameters.dilation,
                          .groups = parameters.groups,
                          .is_transposed = parameters.transposed},
        use);
}

}  // namespace

void with_operation(const Launch& launch, Use use) {
  if (!are_offered(launch.inputs) || !are_offered(launch.outputs)) return;
  if (launch.as<prim::Copy>() != nullptr) {
    Operands operands(launch);
    offer(SCONCE_COPY, SconceCopy{.input = operands.input(0), .output = operands.output()}, use);
  } else if (const auto* fill = launch.as<prim::Fill>()) {
    const Operands operands(launch);
    offer(SCONCE_FILL, SconceFill{.value = describe(fill->value), .output = operands.output()},
          use);
  } else if (const auto* program = launch.as<Elementwise>()) {
    offer_formula(launch, *program, use);
  } else if (launch.as<prim::Matmul>() != nullptr) {
    Operands operands(launch);
    offer(SCONCE_MATMUL,
          SconceMatmul{.a = operands.input(0),
                       .b = operands.input(1),
                       .addend = operands.input(2),
                       .output = operands.output()},
          use);
  } else if (const auto* convolution = launch.as<prim::Convolution>()) {
    offer_convolution(launch, *convolution, use);
  }
}

}  // namespace sconce::plugin
