#include "sconce/devices/cpu/elementwise/idioms.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace sconce::cpu {
namespace {

using prim::Elementwise;
using prim::Opcode;
using enum Opcode;

// A formula is spelled with each step before its operands. A letter is one of the idiom's own
// operands, and a capital one must be a constant other than NaN.
struct Term {
  enum class Kind : uint8_t { kStep, kOperand, kConstantOperand, kNumber };

  // NOLINTBEGIN(google-explicit-constructor): they stand for themselves in a spelling.
  constexpr Term(Opcode step) : kind(Kind::kStep), opcode(step) {}
  constexpr Term(char name)
      : kind(name < 'a' ? Kind::kConstantOperand : Kind::kOperand),
        operand(name - (name < 'a' ? 'A' : 'a')) {}
  constexpr Term(double value) : kind(Kind::kNumber), number(value) {}
  // NOLINTEND(google-explicit-constructor)

  Kind kind;
  Opcode opcode = kIdentity;
  uint8_t operand = 0;
  double number = 0;  // Not negative.
};

constexpr Term kHardSigmoid[] = {kMultiply, kClamp, kAdd, 'a', 3.0, 0.0, 6.0, 1.0 / 6};
constexpr Term kHardSwish[] = {kMultiply, 'a', kMultiply, kClamp, kAdd,
                               'a',       3.0, 0.0,       6.0,    1.0 / 6};
constexpr Term kSoftplus[] = {kWhere, kGreater, 'a', 'b', 'a', kLog1p, kExp, 'a'};
constexpr Term kSoftplusGradient[] = {kWhere,    kGreater, 'a',      'b', 'c',
                                      kMultiply, 'c',      kSigmoid, 'a'};
constexpr Term kNanToZero[] = {kWhere, kEqual, 'a', 'a', kClamp, 'a', 'B', 'C', 0.0};
constexpr Term kLerp[] = {kAdd, 'a', kMultiply, kAdd, kNegate, 'a', 'b', 'c'};
// clang-format off
constexpr Term kByteSum[] = {
    kClamp, kAdd, kRound, kMultiply, kAdd, kMultiply, kSubtract, 'a', 'C', 'D',
                                           kMultiply, kSubtract, 'b', 'E', 'F', 'G', 'H', 'I', 'J'};
// clang-format on

constexpr std::pair<Idiom, const Term*> kSpellings[] = {
    {Idiom::kHardSigmoid, kHardSigmoid}, {Idiom::kHardSwish, kHardSwish},
    {Idiom::kSoftplus, kSoftplus},       {Idiom::kSoftplusGradient, kSoftplusGradient},
    {Idiom::kNanToZero, kNanToZero},     {Idiom::kLerp, kLerp}};

class Matcher {
 public:
  Matcher(const Elementwise& program, const Term* spelling) : program_(program), next_(spelling) {
    slots_.fill(kUnbound);
  }

  bool matches_ending_in(int last) {
    if (!matches(Elementwise::kFirstStep + last)) return false;
    inner_steps_[last] = false;
    return true;
  }

  // For a letter that the spelling lacks, it is that of the first.
  uint8_t slot_of(char name) const {
    const uint8_t slot = slots_[Term(name).operand];
    return slot == kUnbound ? slots_[0] : slot;
  }
  StepSet inner_steps() const { return inner_steps_; }

 private:
  static constexpr uint8_t kUnbound = UINT8_MAX;

  bool matches(int slot) {
    const Term& term = *next_++;
    const int step = slot - Elementwise::kFirstStep;
    const int constant = slot - Elementwise::kFirstConstant;
    const double number =
        constant >= 0 && step < 0 ? program_.constants[constant].to_double() : NAN;
    if (term.kind == Term::Kind::kNumber) return number == term.number && !std::signbit(number);
    if (term.kind != Term::Kind::kStep) {
      uint8_t& bound = slots_[term.operand];
      if (bound == kUnbound) bound = slot;
      return bound == slot && (term.kind == Term::Kind::kOperand || !std::isnan(number));
    }
    if (step < 0 || program_.steps[step].opcode != term.opcode) return false;
    inner_steps_[step] = true;
    for (int k = 0; k < traits_of(term.opcode).arity; ++k) {
      if (!matches(program_.steps[step].operands[k])) return false;
    }
    return true;
  }

  const Elementwise& program_;
  const Term* next_;
  std::array<uint8_t, 'z' - 'a' + 1> slots_;
  StepSet inner_steps_;
};

}  // namespace

std::optional<FoundIdiom> find_idiom(const Elementwise& program, int last, StepSet available) {
  for (const auto& [idiom, spelling] : kSpellings) {
    if (spelling->opcode != program.steps[last].opcode) continue;
    Matcher matcher(program, spelling);
    if (!matcher.matches_ending_in(last) || (matcher.inner_steps() & ~available).any()) continue;
    return FoundIdiom{idiom,
                      {matcher.slot_of('a'), matcher.slot_of('b'), matcher.slot_of('c')},
                      matcher.inner_steps()};
  }
  return std::nullopt;
}

std::optional<ByteSum> find_byte_sum(const Elementwise& program) {
  constexpr float kLargest = 1e12F;  // A product of three such numbers is finite.
  Matcher matcher(program, kByteSum);
  if (program.dtype != DType::kFloat32 || !matcher.matches_ending_in(program.step_count - 1) ||
      matcher.slot_of('a') != 0 || matcher.slot_of('b') != 1) {
    return std::nullopt;
  }
  bool may_overflow = false;
  const auto number = [&](char name) {
    const Scalar& constant = program.constants[matcher.slot_of(name) - Elementwise::kFirstConstant];
    const auto value = static_cast<float>(constant.to_double());
    may_overflow |= std::abs(value) > kLargest;
    return value;
  };
  const ByteSum sum = {{{number('C'), number('D')}, {number('E'), number('F')}},
                       number('G'),
                       number('H'),
                       number('I'),
                       number('J')};
  const bool fits = 0 <= sum.lowest && sum.lowest <= sum.highest && sum.highest <= UINT8_MAX;
  return fits && !may_overflow ? std::optional(sum) : std::nullopt;
}

}  // namespace sconce::cpu
