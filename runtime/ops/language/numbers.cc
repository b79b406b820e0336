// Arithmetic on Python's numbers. Ints are 64 bits wide and wrap.
//
// A function serves every kind of number; its schemas differ only in the static type of the result.
#include <cmath>
#include <complex>
#include <numeric>

#include "sconce/runtime/ops/language/tables.h"

namespace sconce::ops {
namespace {

using Complex = std::complex<double>;

bool is_whole(Scalar x) { return x.is_int() || x.is_bool(); }
bool are_whole(Scalar a, Scalar b) { return is_whole(a) && is_whole(b); }
bool any_complex(Scalar a, Scalar b) { return a.is_complex() || b.is_complex(); }
uint64_t bits(Scalar x) { return x.to_int(); }
Complex widen(Scalar x) { return {x.to_double(), x.imag()}; }
Scalar narrow(Complex z) { return Scalar::complex(z.real(), z.imag()); }

absl::Status check_divisor(Scalar divisor) {
  SCONCE_REQUIRE(divisor.to_bool(), "ZeroDivisionError: division by zero");
  return absl::OkStatus();
}

Scalar negate(Scalar a) {
  if (a.is_complex()) return narrow(-widen(a));
  return is_whole(a) ? Scalar(0 - bits(a)) : Scalar(-a.to_double());
}

Scalar absolute(Scalar a) {
  if (is_whole(a)) return a.to_int() < 0 ? negate(a) : Scalar(a.to_int());
  return std::hypot(a.to_double(), a.imag());
}

Scalar subtract(Scalar a, Scalar b) {
  if (are_whole(a, b)) return bits(a) - bits(b);
  return any_complex(a, b) ? narrow(widen(a) - widen(b)) : a.to_double() - b.to_double();
}

Scalar multiply(Scalar a, Scalar b) {
  if (are_whole(a, b)) return bits(a) * bits(b);
  return any_complex(a, b) ? narrow(widen(a) * widen(b)) : a.to_double() * b.to_double();
}

Scalar divide(Scalar a, Scalar b) {
  return any_complex(a, b) ? narrow(widen(a) / widen(b)) : a.to_double() / b.to_double();
}

absl::StatusOr<Scalar> power(Scalar a, Scalar b) {
  if (any_complex(a, b)) return narrow(std::pow(widen(a), widen(b)));
  SCONCE_REQUIRE(a.to_bool() || !(b.to_double() < 0), "0.0 cannot be raised to a negative power");
  return Scalar(std::pow(a.to_double(), b.to_double()));
}

absl::StatusOr<int64_t> truncating_divide(int64_t a, int64_t b) {
  SCONCE_RETURN_IF_ERROR(check_divisor(b));
  return b == -1 ? negate(a).to_int() : a / b;
}

absl::StatusOr<std::pair<int64_t, int64_t>> divmod_ints(int64_t a, int64_t b) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t quotient, truncating_divide(a, b));
  const int64_t rest = b == -1 ? 0 : a % b;
  if (rest != 0 && (rest < 0) != (b < 0)) return std::pair(quotient - 1, rest + b);
  return std::pair(quotient, rest);
}

absl::StatusOr<std::pair<double, double>> divmod_floats(double a, double b) {
  SCONCE_RETURN_IF_ERROR(check_divisor(b));
  double rest = std::fmod(a, b);
  if (rest != 0 && (a < 0) != (b < 0)) rest += b;
  return std::pair((a - rest) / b, rest);
}

absl::StatusOr<Scalar> floor_divide(Scalar a, Scalar b) {
  if (!are_whole(a, b)) return Scalar(std::floor(a.to_double() / b.to_double()));
  SCONCE_ASSIGN_OR_RETURN(const auto parts, divmod_ints(a.to_int(), b.to_int()));
  return Scalar(parts.first);
}

absl::StatusOr<Scalar> modulo(Scalar a, Scalar b) {
  const double divisor = b.to_double();
  if (!are_whole(a, b)) {
    return Scalar(std::fmod(divisor + std::fmod(a.to_double(), divisor), divisor));
  }
  SCONCE_ASSIGN_OR_RETURN(const auto parts, divmod_ints(a.to_int(), b.to_int()));
  return Scalar(parts.second);
}

bool greater(Scalar a, Scalar b) { return number_less(b, a); }
bool not_equal(Scalar a, Scalar b) { return !number_equal(a, b); }
bool less_equal(Scalar a, Scalar b) { return number_less(a, b) || number_equal(a, b); }
bool greater_equal(Scalar a, Scalar b) { return less_equal(b, a); }

// An int beside a float becomes one.
Scalar choose(bool first, Scalar a, Scalar b) {
  const Scalar chosen = first ? a : b;
  return are_whole(a, b) ? chosen : Scalar(chosen.to_double());
}
Scalar smaller(Scalar a, Scalar b) { return choose(number_less(a, b), a, b); }
Scalar larger(Scalar a, Scalar b) { return choose(number_less(b, a), a, b); }

Scalar like(Scalar operand, uint64_t result) {
  return operand.is_bool() ? Scalar(result != 0) : Scalar(result);
}
Scalar bit_and(Scalar a, Scalar b) { return like(a, bits(a) & bits(b)); }
Scalar bit_or(Scalar a, Scalar b) { return like(a, bits(a) | bits(b)); }
Scalar bit_xor(Scalar a, Scalar b) { return like(a, bits(a) ^ bits(b)); }
bool logical_not(bool a) { return !a; }

// The count is taken modulo 64, as by the processors that PyTorch runs on.
Scalar shift_left(Scalar a, Scalar b) { return bits(a) << (bits(b) % 64); }
Scalar shift_right(Scalar a, Scalar b) { return a.to_int() >> (bits(b) % 64); }

Scalar gcd(Scalar a, Scalar b) { return std::gcd(bits(absolute(a)), bits(absolute(b))); }

absl::StatusOr<int64_t> factorial(int64_t n) {
  constexpr int64_t kLargest = 20;
  SCONCE_REQUIRE(n >= 0 && n <= kLargest, "the factorial of ", n, " is no 64-bit int");
  int64_t product = 1;
  for (; n > 1; --n) product *= n;
  return product;
}

absl::StatusOr<int64_t> loop_length(int64_t first, int64_t end, int64_t step) {
  SCONCE_REQUIRE(step != 0, "the step of a range must not be zero");
  return std::min<uint64_t>(range_length(first, end, step), INT64_MAX);
}

Scalar loop_index(Scalar index, Scalar first, Scalar step) {
  return bits(first) + bits(index) * bits(step);
}

#define SCONCE_REAL_PAIR "(Union(int, float) a, Union(int, float) b)"

#define SCONCE_REAL_OPERATOR(function, name)                           \
  define_op<function>(name ".int(int a, int b) -> int"),               \
      define_op<function>(name ".float" SCONCE_REAL_PAIR " -> float"), \
      define_op<function>(name ".number(Scalar a, Scalar b) -> Scalar")

#define SCONCE_COMPLEX_OPERATOR(function, name)                              \
  define_op<function>(name ".complex_left(complex a, Scalar b) -> complex"), \
      define_op<function>(name ".complex_right(Scalar a, complex b) -> complex")

constexpr OpDef kOps[] = {
    SCONCE_COMPLEX_OPERATOR(add_numbers, "aten::add"),
    SCONCE_REAL_OPERATOR(add_numbers, "aten::add"),
    SCONCE_COMPLEX_OPERATOR(subtract, "aten::sub"),
    SCONCE_REAL_OPERATOR(subtract, "aten::sub"),
    SCONCE_COMPLEX_OPERATOR(multiply, "aten::mul"),
    SCONCE_REAL_OPERATOR(multiply, "aten::mul"),
    SCONCE_COMPLEX_OPERATOR(divide, "aten::div"),
    define_op<divide>("aten::div.number(Scalar a, Scalar b) -> float"),
    SCONCE_COMPLEX_OPERATOR(power, "aten::pow"),
    define_op<power>("aten::pow.number(Scalar a, Scalar b) -> float"),
    SCONCE_REAL_OPERATOR(floor_divide, "aten::floordiv"),
    SCONCE_REAL_OPERATOR(modulo, "aten::remainder"),
    SCONCE_REAL_OPERATOR(smaller, "prim::min"),
    SCONCE_REAL_OPERATOR(larger, "prim::max"),
    define_op<truncating_divide>("aten::__round_to_zero_floordiv.int(int a, int b) -> int"),
    define_op<divmod_ints>("aten::divmod.int(int x, int y) -> (int, int)"),
    define_op<divmod_floats>("aten::divmod.number(Scalar x, Scalar y) -> (float, float)"),

    define_op<negate>("aten::neg.int(int a) -> int"),
    define_op<negate>("aten::neg.float(float a) -> float"),
    define_op<negate>("aten::neg.complex(complex a) -> complex"),
    define_op<negate>("aten::neg.number(Scalar a) -> Scalar"),
    define_op<absolute>("prim::abs.int(int a) -> int"),
    define_op<absolute>("prim::abs.float(Union(float, complex) a) -> float"),
    define_op<absolute>("prim::abs.number(Scalar a) -> Scalar"),

    define_op<number_equal>("aten::eq.bool(bool a, bool b) -> bool"),
    define_op<number_equal>("aten::eq.number(Scalar a, Scalar b) -> bool"),
    define_op<not_equal>("aten::ne.bool(bool a, bool b) -> bool"),
    define_op<not_equal>("aten::ne.number(Scalar a, Scalar b) -> bool"),
    define_op<number_less>("aten::lt.number(Scalar a, Scalar b) -> bool"),
    define_op<less_equal>("aten::le.number(Scalar a, Scalar b) -> bool"),
    define_op<greater>("aten::gt.number(Scalar a, Scalar b) -> bool"),
    define_op<greater_equal>("aten::ge.number(Scalar a, Scalar b) -> bool"),

    define_op<logical_not>("aten::__not__(bool self) -> bool"),
    define_op<bit_and>("aten::__and__.bool(bool a, bool b) -> bool"),
    define_op<bit_and>("aten::__and__.int(int a, int b) -> int"),
    define_op<bit_or>("aten::__or__.bool(bool a, bool b) -> bool"),
    define_op<bit_or>("aten::__or__.int(int a, int b) -> int"),
    define_op<bit_xor>("aten::__xor__.bool(bool a, bool b) -> bool"),
    define_op<bit_xor>("aten::__xor__.int(int a, int b) -> int"),
    define_op<shift_left>("aten::__lshift__.int(int a, int b) -> int"),
    define_op<shift_right>("aten::__rshift__.int(int a, int b) -> int"),
    define_op<gcd>("aten::gcd.int(int a, int b) -> int"),
    define_op<factorial>("aten::factorial.int(int a) -> int"),

    define_op<loop_length>("aten::__range_length(int lo, int hi, int step) -> int"),
    define_op<loop_index>("aten::__derive_index(int index, int start, int step) -> int"),
};

}  // namespace

bool number_less(Scalar a, Scalar b) {
  return are_whole(a, b) ? a.to_int() < b.to_int() : a.to_double() < b.to_double();
}

bool number_equal(Scalar a, Scalar b) {
  return are_whole(a, b) ? a.to_int() == b.to_int() : widen(a) == widen(b);
}

Scalar add_numbers(Scalar a, Scalar b) {
  if (are_whole(a, b)) return bits(a) + bits(b);
  return any_complex(a, b) ? narrow(widen(a) + widen(b)) : a.to_double() + b.to_double();
}

uint64_t range_length(int64_t first, int64_t end, int64_t step) {
  if (step > 0 ? first >= end : first <= end) return 0;
  const uint64_t distance = step > 0 ? bits(end) - bits(first) : bits(first) - bits(end);
  return (distance - 1) / bits(absolute(step)) + 1;
}

OpDefs number_ops() { return kOps; }

}  // namespace sconce::ops
