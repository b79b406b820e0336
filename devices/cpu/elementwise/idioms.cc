#include "sconce/devices/cpu/elementwise/idioms.h"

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

constexpr std::pair<Idiom, const Term*> kSpellings[] = {
    {Idiom::kHardSigmoid, kHardSigmoid}, {Idiom::kHardSwish, kHardSwish},
    {Idiom::kSoftplus, kSoftplus},       {Idiom::kSoftplusGradient, kSoftplusGradient},
    {Idiom::kNanToZero, kNanToZero},     {Idiom::kLerp, kLerp}};

class Matcher {
 public:
  Matcher(const Elementwise& program, Idiom idiom, const Term* spelling)
      : program_(program), next_(spelling), found_{idiom, {kUnbound, kUnbound, kUnbound}} {}

  std::optional<FoundIdiom> match_ending_in(int last) {
    if (!matches(Elementwise::kFirstStep + last)) return std::nullopt;
    found_.inner_steps[last] = false;
    for (uint8_t& slot : found_.operands) slot = slot == kUnbound ? found_.operands[0] : slot;
    return found_;
  }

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
      uint8_t& bound = found_.operands[term.operand];
      if (bound == kUnbound) bound = slot;
      return bound == slot && (term.kind == Term::Kind::kOperand || !std::isnan(number));
    }
    if (step < 0 || program_.steps[step].opcode != term.opcode) return false;
    found_.inner_steps[step] = true;
    for (int k = 0; k < traits_of(term.opcode).arity; ++k) {
      if (!matches(program_.steps[step].operands[k])) return false;
    }
    return true;
  }

  const Elementwise& program_;
  const Term* next_;
  FoundIdiom found_;
};

}  // namespace

std::optional<FoundIdiom> find_idiom(const Elementwise& program, int last, StepSet available) {
  for (const auto& [idiom, spelling] : kSpellings) {
    if (spelling->opcode != program.steps[last].opcode) continue;
    const std::optional<FoundIdiom> found = Matcher(program, idiom, spelling).match_ending_in(last);
    if (found && (found->inner_steps & ~available).none()) return found;
  }
  return std::nullopt;
}

}  // namespace sconce::cpu
