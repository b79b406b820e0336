// Primitives in which each thread makes one element from the same place in each input.
#include "sconce/devices/prim/elementwise.h"

#include <algorithm>

#include "sconce/devices/gpu/call.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

using prim::Elementwise;
using prim::Opcode;
using prim::OpcodeTraits;

constexpr Call::Name kInputNames[Elementwise::kMaxInputs] = {"x0", "x1", "x2", "x3",
                                                             "x4", "x5", "x6", "x7"};

absl::Span<const Elementwise::Step> steps_of(const Elementwise& program) {
  return {program.steps, program.step_count};
}

// The output comes first. Operands past the inputs stand still.
Walk walk_over(const Tensor& y, Tensors inputs, size_t operands) {
  absl::InlinedVector<Shape, 1 + Elementwise::kMaxInputs> strides = {to_shape(y.strides())};
  for (const Tensor& x : inputs) strides.push_back(broadcast_strides(x, y.sizes()));
  strides.resize(operands, Shape(y.dim(), 0));
  return {y.sizes(), strides, Walk::kAsFirstLies};
}

bool may_divide_by_zero(const Elementwise& program) {
  const auto is_at_risk = [&program](const Elementwise::Step& step) {
    const int constant = step.operands[1] - Elementwise::kFirstConstant;
    const bool is_safe = constant >= 0 && constant < Elementwise::kMaxConstants &&
                         program.constants[constant].to_int() != 0;
    return step.opcode >= Opcode::kFloorDivide && step.opcode <= Opcode::kFmod && !is_safe;
  };
  return !is_floating(program.dtype) && std::ranges::any_of(steps_of(program), is_at_risk);
}

absl::Status run_program(Call& call, const Elementwise& program, int64_t count) {
  return call.numbers("constants", program.constants)
      .run_checked(&Call::run_turns, count, may_divide_by_zero(program));
}

std::string write_program(const Elementwise& program, size_t inputs) {
  std::string reading = "#define READ_INPUTS(into)";
  std::string computing = "#define PROGRAM(from)";
  for (size_t k = 0; k < inputs; ++k) {
    reading += concat(" into[", k, "] = GET_ANY(x", k, ", at[", k + 1, "]);");
    computing += concat(" const T v", k, " = from[", k, "];");
  }
  return concat(reading, '\n', computing, write_steps(program, "constants"), '\n');
}

std::string write_cases(DType dtype) {
  const auto foreign =
      is_floating(dtype) ? OpcodeTraits::kNeedsIntegers : OpcodeTraits::kMakesFloating;
  std::string code = "#define CASES";
  for (int opcode = 0; opcode <= static_cast<int>(Opcode::kLgamma); ++opcode) {
    const OpcodeTraits& traits = prim::traits_of(static_cast<Opcode>(opcode));
    if (traits.has(foreign)) continue;
    code += concat(" case ", opcode, ": result = STEP_", traits.name, "(a, b, c); break;");
  }
  return code + '\n';
}

absl::Status run_compiled(Gpu& gpu, const Elementwise& program, Tensors inputs, const Tensor& y) {
  const std::string_view key(reinterpret_cast<const char*>(program.steps),
                             program.step_count * sizeof(Elementwise::Step));
  const auto write = [&] { return write_program(program, inputs.size()); };
  Call call(gpu, "elementwise", program.dtype, Call::kAlwaysTailored);
  call.generate(key, write)
      .define("OPERANDS", 1 + std::ssize(inputs))
      .walk("elements", walk_over(y, inputs, 1 + inputs.size()))
      .tensor("y", y);
  for (size_t k = 0; k < inputs.size(); ++k) call.tensor(kInputNames[k], inputs[k]);
  return run_program(call, program, y.numel());
}

// One kernel serves every program, which saves a compilation where the launch is most of the cost.
absl::Status run_interpreted(Gpu& gpu, const Elementwise& program, Tensors inputs,
                             const Tensor& y) {
  constexpr int kOperands = 1 + Elementwise::kMaxInputs;
  const auto write = [&] { return write_cases(program.dtype); };
  Call call(gpu, "elementwise", program.dtype);
  call.generate({}, write)
      .define("OPERANDS", kOperands)
      .define("SLOTS", Elementwise::kSlots)
      .define("FIRST_CONSTANT", Elementwise::kFirstConstant)
      .define("FIRST_STEP", Elementwise::kFirstStep)
      .walk("elements", walk_over(y, inputs, kOperands))
      .tensor("y", y);
  for (size_t k = 0; k < Elementwise::kMaxInputs; ++k) {
    call.tensor(kInputNames[k], k < inputs.size() ? inputs[k] : Tensor());
  }
  int64_t steps[Elementwise::kMaxSteps] = {};
  std::ranges::transform(steps_of(program), steps, [](const Elementwise::Step& step) {
    return static_cast<int>(step.opcode) | step.operands[0] << 8 | step.operands[1] << 16 |
           step.operands[2] << 24;
  });
  call.codes("steps", steps)
      .index("step_count", program.step_count)
      .index("constant_count", program.constant_count)
      .index("inputs", std::ssize(inputs));
  return run_program(call, program, y.numel());
}

// Writes `from`, or if that is undefined `value`.
absl::Status move_bits(Gpu& gpu, const Tensor& to, const Tensor& from, Scalar value = 0) {
  const auto element_bytes = static_cast<int64_t>(element_size(to.dtype()));
  Walk walk = walk_over(to, {&from, from.defined() ? 1U : 0U}, 2);
  const int64_t bytes =
      walk.widen(from.defined() ? 2 : 1, element_bytes, address_of(to) | address_of(from));
  int64_t filling[2] = {};
  for (int64_t at = 0; at < bytes && !from.defined(); at += element_bytes)
    value.store(to.dtype(), reinterpret_cast<char*>(filling) + at);
  return Call(gpu, "copy", DType::kInt64, to.numel())
      .buffer("to", to)
      .buffer("from", from)
      .has("from", from)
      .walk("elements", walk)
      .choice("SIZE", bytes)
      .wide("low", filling[0])
      .wide("high", filling[1])
      .run_turns(walk.count());
}

// `kind` is a Distribution, or kSequence.
absl::Status generate(Gpu& gpu, DType dtype, int kind, const prim::Random& random,
                      const prim::Sequence& sequence, const Tensor& y) {
  const int significand_bits = y.dtype() == DType::kBFloat16  ? 8
                               : y.dtype() == DType::kFloat16 ? 11
                               : y.dtype() == DType::kFloat32 ? 24
                                                              : 53;
  return Call(gpu, "generate", dtype)
      .tensor("y", y)
      .index("kind", kind)
      .index("bits", significand_bits)
      .wide("seed", static_cast<int64_t>(random.seed))
      .wide("position", static_cast<int64_t>(random.position))
      .wide("range", static_cast<int64_t>(random.count))
      .number("start", sequence.start)
      .number("step", sequence.step)
      .run_threads(y.numel());
}

}  // namespace

std::string write_steps(const Elementwise& program, std::string_view constants) {
  const auto value_of = [constants](int slot) {
    const bool is_constant = slot >= Elementwise::kFirstConstant && slot < Elementwise::kFirstStep;
    return is_constant ? concat("p.", constants, '[', slot - Elementwise::kFirstConstant, ']')
                       : concat('v', slot);
  };
  std::string code;
  int slot = Elementwise::kFirstStep;
  for (const auto& [opcode, operands] : steps_of(program)) {
    code += concat(" const T v", slot++, " = STEP_", prim::traits_of(opcode).name, '(',
                   value_of(operands[0]), ", ", value_of(operands[1]), ", ", value_of(operands[2]),
                   ");");
  }
  return concat(code, " const T result = v", slot - 1, ';');
}

absl::Status run_elementwise(Gpu& gpu, const Launch& launch) {
  const Tensor& y = launch.outputs[0];
  // The interpreter's arguments would not fit with wide strides.
  const auto is_wide = [&gpu](const Tensor& t) {
    return storage_extent(t) >= gpu.tuning().wide_from;
  };
  const bool compiles = y.numel() >= gpu.tuning().compiled_from || is_wide(y) ||
                        std::ranges::any_of(launch.inputs, is_wide);
  return (compiles ? run_compiled : run_interpreted)(gpu, *launch.as<Elementwise>(), launch.inputs,
                                                     y);
}

absl::Status run_copy(Gpu& gpu, const Launch& launch) {
  const Tensor& from = launch.inputs[0];
  const Tensor& to = launch.outputs[0];
  if (from.dtype() == to.dtype()) return move_bits(gpu, to, from);
  const Elementwise identity = {.dtype = working_dtype(from.dtype()), .step_count = 1};
  return run(gpu, identity, launch.inputs, launch.outputs);
}

absl::Status run_fill(Gpu& gpu, const Launch& launch) {
  return move_bits(gpu, launch.outputs[0], {}, launch.as<prim::Fill>()->value);
}

absl::Status run_sequence(Gpu& gpu, const Launch& launch) {
  constexpr int kSequence = 3;
  const prim::Sequence& sequence = *launch.as<prim::Sequence>();
  const bool is_exact = sequence.start.is_int() && sequence.step.is_int();
  return generate(gpu, is_exact ? DType::kInt64 : DType::kFloat64, kSequence, {}, sequence,
                  launch.outputs[0]);
}

absl::Status run_random(Gpu& gpu, const Launch& launch) {
  const prim::Random& random = *launch.as<prim::Random>();
  const Tensor& y = launch.outputs[0];
  const bool is_exact = random.distribution == prim::Distribution::kInteger;
  return generate(gpu, is_exact ? DType::kInt64 : y.dtype(), static_cast<int>(random.distribution),
                  random, {.start = random.low}, y);
}

}  // namespace sconce::gpu
