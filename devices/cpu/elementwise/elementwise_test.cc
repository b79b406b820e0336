// Checks the elementwise and copy kernels against plain loops, on every instruction set.
#include "sconce/devices/prim/elementwise.h"

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using enum prim::Opcode;
using prim::Expr;
using Wide = long double;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEdges[] = {0,     -0.0, 0.5,    -0.5,  1,    -1,        2,          -2,  2.5,
                             -3,    10,   1e-20,  1e-40, 88.5, 89.2,      -80,        1e5, 1e7,
                             -1e30, 3e38, -0.999, 1.001, 1e-3, kInfinity, -kInfinity, NAN};

Wide floor_quotient(Wide a, Wide b) {
  if (b == 0) return a / b;
  const Wide rest = std::fmod(a, b);
  const Wide quotient = std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return quotient == 0 ? std::copysign(0.0L, a / b) : quotient;
}

struct Reference {
  prim::Opcode opcode;
  Wide (*function)(Wide a, Wide b);
  double last_places = 0.5;  // The error allowed, as a multiple of epsilon times the value.
  double floor = 0;          // A smaller value is allowed the error of this one.
};

#define SCONCE_IS(...) [](Wide a, Wide b) -> Wide { return __VA_ARGS__; }
constexpr Reference kReferences[] = {
    {kNegate, SCONCE_IS(-a)},
    {kAdd, SCONCE_IS(a + b)},
    {kSubtract, SCONCE_IS(a - b)},
    {kMultiply, SCONCE_IS((a * b))},
    {kDivide, SCONCE_IS(a / b)},
    {kPow, SCONCE_IS(std::pow(a, b)), 0.6},
    {kAbs, SCONCE_IS(std::abs(a))},
    {kSign, SCONCE_IS((a > 0) - (a < 0))},
    {kFmod, SCONCE_IS(std::fmod(a, b))},
    {kFloorDivide, floor_quotient, 2},
    {kMinimum, SCONCE_IS(a <= b || std::isnan(a) ? a : b)},
    {kMaximum, SCONCE_IS(a >= b || std::isnan(a) ? a : b)},
    {kFloor, SCONCE_IS(std::floor(a))},
    {kCeil, SCONCE_IS(std::ceil(a))},
    {kTrunc, SCONCE_IS(std::trunc(a))},
    {kRound, SCONCE_IS(std::nearbyint(a))},
    {kLess, SCONCE_IS(a < b)},
    {kGreaterEqual, SCONCE_IS(a >= b)},
    {kNotEqual, SCONCE_IS(a != b)},
    {kLogicalOr, SCONCE_IS(a != 0 || b != 0)},
    {kCopySign, SCONCE_IS(std::copysign(a, b))},
    {kSqrt, SCONCE_IS(std::sqrt(a))},
    {kExp, SCONCE_IS(std::exp(a)), 2},
    {kExpm1, SCONCE_IS(std::expm1(a)), 3},
    {kLog, SCONCE_IS(std::log(a)), 2},
    {kLog1p, SCONCE_IS(std::log1p(a)), 2},
    {kLog2, SCONCE_IS(std::log2(a)), 2},
    {kLog10, SCONCE_IS(std::log10(a)), 2},
    {kSin, SCONCE_IS(std::sin(a)), 2},
    {kCos, SCONCE_IS(std::cos(a)), 2},
    {kTan, SCONCE_IS(std::tan(a)), 3},
    {kAsin, SCONCE_IS(std::asin(a)), 3},
    {kAcos, SCONCE_IS(std::acos(a)), 3},
    {kAtan, SCONCE_IS(std::atan(a)), 2},
    {kAtan2, SCONCE_IS(std::atan2(a, b)), 2},
    {kSinh, SCONCE_IS(std::sinh(a)), 3},
    {kCosh, SCONCE_IS(std::cosh(a)), 3},
    {kTanh, SCONCE_IS(std::tanh(a)), 3},
    {kAsinh, SCONCE_IS(std::asinh(a)), 3},
    {kAcosh, SCONCE_IS(std::acosh(a)), 3},
    {kAtanh, SCONCE_IS(std::atanh(a)), 3},
    {kSigmoid, SCONCE_IS(1 / (1 + std::exp(-a))), 3, 1e-30},
    {kSilu, SCONCE_IS(a / (1 + std::exp(-a))), 3, 1e-28},
    {kErf, SCONCE_IS(std::erf(a)), 4},
    {kErfc, SCONCE_IS(std::erfc(a)), 4},
    {kGelu, SCONCE_IS(a* std::erfc(-a / std::sqrt(2.0L)) / 2), 3, 1},
};
#undef SCONCE_IS

template <typename T>
bool is_near(T got, Wide exact, const Reference& reference) {
  using Limits = std::numeric_limits<T>;
  const auto want = static_cast<T>(exact);
  if (std::isnan(want)) return std::isnan(got);
  if (got == want) return std::signbit(got) == std::signbit(want);
  const Wide size = std::fmax(std::abs(exact), std::fmax(reference.floor, Limits::min()));
  return std::abs(got - exact) <= size * Limits::epsilon() * reference.last_places * 1.001;
}

class ElementwiseTest : public testing::TestWithParam<Isa> {
 protected:
  void SetUp() override {
    if (!is_available(GetParam())) GTEST_SKIP() << "this CPU lacks the instructions";
    set_active_isa(GetParam());
  }

  // Whole numbers from 0 to 99 in a view of a larger storage, whose other elements are 100.
  Tensor matrix(int64_t rows, int64_t columns, Ints strides, DType dtype) {
    const Tensor room = *Tensor::full({rows * strides[0] + columns * strides[1] + 2}, 100, dtype);
    Tensor view = *Tensor::view_of(room.storage(), dtype, {rows, columns}, strides, 1);
    for (int64_t i = 0; i < view.numel(); ++i) {
      Scalar(random_() % 100).store(dtype, address(view, i / columns, i % columns));
    }
    return view;
  }

  static void* address(const Tensor& x, int64_t row, int64_t column) {
    const int64_t offset = row * x.stride(0) + column * x.stride(1);
    return static_cast<char*>(x.raw_data()) + offset * element_size(x.dtype());
  }

  static double at(const Tensor& x, int64_t row, int64_t column) {
    return Scalar::load(x.dtype(), address(x, row, column)).to_double();
  }

  // `x` must hold `want`, and the rest of its storage must be as `matrix` left it.
  static void expect_holds(const Tensor& x, absl::FunctionRef<double(int64_t, int64_t)> want) {
    const size_t bytes = element_size(x.dtype());
    const Tensor expected =
        *Tensor::full({static_cast<int64_t>(x.storage()->size() / bytes)}, 100, x.dtype());
    const Tensor view = *Tensor::view_of(expected.storage(), x.dtype(), x.sizes(), x.strides(), 1);
    for (int64_t row = 0; row < x.size(0); ++row) {
      for (int64_t column = 0; column < x.size(1); ++column) {
        Scalar(want(row, column)).store(x.dtype(), address(view, row, column));
      }
    }
    const char* first = static_cast<const char*>(x.raw_data()) - bytes;
    EXPECT_EQ(std::memcmp(first, expected.raw_data(), x.storage()->size()), 0)
        << concat(x, " with strides ", x.strides());
  }

  // Every pair of edge values, and random ones of many sizes.
  template <typename T>
  void check_steps() {
    std::vector<T> a;
    std::vector<T> b;
    for (const double first : kEdges) {
      for (const double second : kEdges) {
        a.push_back(static_cast<T>(first));
        b.push_back(static_cast<T>(second));
      }
    }
    std::normal_distribution<T> normal;
    for (int i = 0; i < 6001; ++i) {
      a.push_back(std::ldexp(normal(random_), i / 400 - 7));
      b.push_back(normal(random_) * 3);
    }
    const Tensor x = Tensor::from_blob(a.data(), {std::ssize(a)});
    const Tensor y = Tensor::from_blob(b.data(), {std::ssize(b)});
    for (const Reference& reference : kReferences) {
      const prim::OpcodeTraits& traits = traits_of(reference.opcode);
      const Expr step =
          traits.arity == 1 ? apply(reference.opcode, x) : apply(reference.opcode, x, y);
      const Tensor result = *prim::evaluate(context_, step.to(x.dtype()));
      for (size_t i = 0; i < a.size(); ++i) {
        const Wide want = reference.function(a[i], b[i]);
        const bool is_left_open = reference.opcode == kPow && b[i] == 0.5 && a[i] <= 0;
        if (is_left_open || is_near(result.data<T>()[i], want, reference)) continue;
        ADD_FAILURE() << testing::Message() << traits.name << "(" << a[i] << ", " << b[i] << ") is "
                      << result.data<T>()[i] << ", not " << want;
        break;
      }
    }
  }

  ThreadPool threads_{2};
  Context context_{.threads = &threads_};
  std::mt19937 random_{1};
};

TEST_P(ElementwiseTest, Float32StepsFollowTheLibrary) { check_steps<float>(); }
TEST_P(ElementwiseTest, Float64StepsFollowTheLibrary) { check_steps<double>(); }

TEST_P(ElementwiseTest, PowersOfTenAndTheirLogarithmsAreExact) {
  const Tensor exponents = *prim::sequence(context_, 11, 0, 1, DType::kFloat32, Device::cpu());
  const Tensor powers = *prim::evaluate(context_, prim::pow(10, exponents));
  const Tensor logarithms = *prim::evaluate(context_, apply(kLog10, powers));
  for (int i = 0; i < exponents.numel(); ++i) {
    EXPECT_EQ(powers.data<float>()[i], std::pow(10.0, i));
    EXPECT_EQ(logarithms.data<float>()[i], i);
  }
}

// Long runs, since one rare operand sends its whole vector to the library.
TEST_P(ElementwiseTest, Float64PowersAreAccurateAtEverySize) {
  std::vector<double> a;
  std::vector<double> b;
  std::uniform_real_distribution<double> any(-1, 1);
  for (const auto& [octaves, largest] : {std::pair(1e-9, 256), {0.6, 256}, {4, 250}, {1000, 1}}) {
    for (int i = 0; i < 50'000; ++i) {
      const double size = i % 97 == 0 ? 0 : std::exp2(any(random_) * octaves);
      const double exponent = size == 0 ? i % 8 + 1 : any(random_) * largest;
      a.push_back(i % 3 == 0 ? -size : size);
      b.push_back(i % 3 == 0 ? std::round(exponent) : exponent);
    }
  }
  const Tensor powers =
      *prim::evaluate(context_, prim::pow(Tensor::from_blob(a.data(), {std::ssize(a)}),
                                          Tensor::from_blob(b.data(), {std::ssize(b)})));
  for (size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(
        is_near(powers.data<double>()[i], std::pow(Wide{a[i]}, Wide{b[i]}), {kPow, nullptr, 0.55}))
        << a[i] << " to the " << b[i];
  }
}

// Evaluating a part by itself breaks the idiom up.
TEST_P(ElementwiseTest, IdiomsGiveWhatTheirStepsDo) {
  using Formula = Expr (*)(const Expr& a, const Expr& b, const std::function<Expr(Expr)>& part);
  constexpr Formula kFormulas[] = {
      [](auto& a, auto& b, auto& part) { return part(clamp(part(a + 3), 0, 6)) * (1.0 / 6); },
      [](auto& a, auto& b, auto& part) { return a * (part(clamp(a + 3, 0, 6)) * (1.0 / 6)); },
      [](auto& a, auto& b, auto& part) { return where(a > b, a, part(log1p(exp(a)))); },
      [](auto& a, auto& b, auto& part) { return where(a > 2, b, b * part(sigmoid(a))); },
      [](auto& a, auto& b, auto& part) { return where(equal(a, a), part(clamp(a, -1, 9)), 0); },
      [](auto& a, auto& b, auto& part) { return where(equal(a, a), part(clamp(a, -1, 9)), -0.0); },
      [](auto& a, auto& b, auto& part) { return where(equal(a, a), part(clamp(a, b, 9)), 0); },
      [](auto& a, auto& b, auto& part) { return a + part(part(-a + b) * 0.3); },
      // Within a longer program, and with an inner step that is read again.
      [](auto& a, auto& b, auto& part) {
        const Expr x = a * b;
        return (x + part((-x + b) * 0.3)) * a + b;
      },
      [](auto& a, auto& b, auto& part) {
        const Expr span = part(-a + b);
        return (a + span * 0.3) * span;
      }};
  const auto element = [](const Tensor& x, int64_t i) {
    return Scalar::load(x.dtype(), static_cast<char*>(x.raw_data()) + i * element_size(x.dtype()))
        .to_double();
  };
  const std::vector<double> edges(std::begin(kEdges), std::end(kEdges));
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const auto edges_as = [&](Ints sizes) {
      return *prim::to_dtype(context_, *Tensor::from_vector(edges, sizes), dtype);
    };
    const Expr a = edges_as({std::ssize(edges)});
    const Expr b = edges_as({std::ssize(edges), 1});
    for (const Formula formula : kFormulas) {
      const Tensor whole = *prim::evaluate(context_, formula(a, b, [](Expr x) { return x; }));
      const Tensor apart = *prim::evaluate(
          context_, formula(a, b, [&](Expr x) { return Expr(*prim::evaluate(context_, x)); }));
      for (int64_t i = 0; i < whole.numel(); ++i) {
        const double got = element(whole, i);
        const double want = element(apart, i);
        ASSERT_TRUE(std::isnan(want) ? std::isnan(got)
                                     : got == want && std::signbit(got) == std::signbit(want))
            << "element " << i << " is " << got << ", not " << want;
      }
    }
  }
}

// Halves abound with these scales, so a sum that rounded otherwise would show.
TEST_P(ElementwiseTest, SumsOfQuantizedBytesGiveWhatTheirStepsDo) {
  const auto formula = [](const Tensor& a, const Tensor& b, double lowest) {
    const Expr sum = (Expr(a) - 3.0) * 0.07 + (Expr(b) - 128.0) * 0.11;
    return clamp(apply(kRound, sum * (1 / 0.06)) + 60.0, lowest, 255.0);
  };
  const auto as_floats = [&](const Tensor& x) {
    return *prim::to_dtype(context_, x, DType::kFloat32);
  };
  for (const int64_t count : {1, 15, 16, 17, 200'003}) {
    for (const double lowest : {0, 60}) {
      std::vector<uint8_t> first(count), second(count);
      for (int64_t i = 0; i < count; ++i) first[i] = i * 37, second[i] = random_();
      const Tensor a = *Tensor::from_vector(first, {count});
      const Tensor b = *Tensor::from_vector(second, {count});
      const Tensor want = *prim::evaluate(context_, formula(as_floats(a), as_floats(b), lowest));
      const Expr bytes = formula(a, b, lowest).computed_in(DType::kFloat32).to(DType::kUInt8);
      ASSERT_TRUE(prim::evaluate_into(context_, bytes, a).ok());
      EXPECT_EQ(*as_floats(a).to_vector<float>(), *want.to_vector<float>());
    }
  }
}

// Around the widths of vectors, of a cast's blocks and pieces, of tiles and of a thread's share.
constexpr std::pair<int64_t, int64_t> kSizes[] = {
    {1, 1},   {1, 7},  {3, 8},   {2, 15},  {4, 16},  {5, 17},   {33, 3},   {400, 5},  {70, 12},
    {31, 33}, {2, 63}, {65, 65}, {1, 511}, {3, 513}, {130, 37}, {1, 1024}, {2, 1025}, {9, 4099},
};

// Dense, with gaps between rows, with gaps between elements, transposed, and then repeated.
std::vector<Shape> layouts(int64_t rows, int64_t columns) {
  return {{columns, 1}, {columns + 3, 1}, {2 * columns, 2}, {1, rows}, {0, 1}, {1, 0}, {0, 0}};
}
constexpr size_t kWritableLayouts = 4;

TEST_P(ElementwiseTest, FormulasReachEveryElementAndNoOther) {
  constexpr DType kDTypes[] = {DType::kFloat32, DType::kFloat64, DType::kInt64,
                               DType::kInt32,   DType::kFloat16, DType::kInt16};
  size_t turn = 0;
  for (const auto& [rows, columns] : kSizes) {
    const std::vector<Shape> strides = layouts(rows, columns);
    for (size_t k = 0; k < strides.size(); ++k, ++turn) {
      const DType dtype = kDTypes[turn % std::size(kDTypes)];
      const Tensor a = matrix(rows, columns, strides[k], dtype);
      const Tensor b = matrix(rows, columns, strides[turn / 3 % strides.size()], DType::kUInt8);
      const Tensor out = matrix(rows, columns, strides[turn / 2 % kWritableLayouts], dtype);
      const Expr formula = where(Expr(a) < b, Expr(a) * 3 + b, -Expr(b) - 1);
      ASSERT_TRUE(prim::evaluate_into(context_, formula, out).ok());
      expect_holds(out, [&](int64_t i, int64_t j) {
        return at(a, i, j) < at(b, i, j) ? at(a, i, j) * 3 + at(b, i, j) : -at(b, i, j) - 1;
      });
    }
  }
}

TEST_P(ElementwiseTest, SingleStepsRunInNarrowLanes) {
  for (const auto& [rows, columns] : kSizes) {
    for (const DType dtype : {DType::kBool, DType::kUInt8, DType::kInt32, DType::kComplex64}) {
      const Tensor a = matrix(rows, columns, {columns, 1}, dtype);
      const Tensor b = matrix(rows, columns, {0, rows % 2}, dtype);
      const Tensor out = matrix(rows, columns, {columns, 1}, dtype);
      const bool is_bool = dtype == DType::kBool;
      ASSERT_TRUE(prim::evaluate_into(context_, is_bool ? Expr(a) ^ b : Expr(a) + b, out).ok());
      expect_holds(out, [&](int64_t i, int64_t j) {
        return at(a, i, j) + (is_bool ? -1 : 1) * at(b, i, j);
      });
    }
  }
}

TEST_P(ElementwiseTest, CopiesCastBetweenAllDTypesAndLayouts) {
  using enum DType;
  constexpr DType kDTypes[] = {kBool,    kUInt8,     kInt8,      kInt16,     kInt32,    kInt64,
                               kUInt16,  kUInt32,    kUInt64,    kFloat16,   kBFloat16, kFloat32,
                               kFloat64, kComplex32, kComplex64, kComplex128};
  for (const DType from_dtype : kDTypes) {
    for (const DType to_dtype : kDTypes) {
      for (int turn = 0; turn < (from_dtype == to_dtype ? 24 : 3); ++turn) {
        const auto [rows, columns] = kSizes[random_() % (std::size(kSizes) - 1)];
        const std::vector<Shape> strides = layouts(rows, columns);
        const Tensor from =
            matrix(rows, columns, strides[turn == 0 ? 0 : random_() % strides.size()], from_dtype);
        const Tensor to =
            matrix(rows, columns, strides[turn < 2 ? 0 : random_() % kWritableLayouts], to_dtype);
        SCOPED_TRACE(concat("from ", from, " with strides ", from.strides()));
        ASSERT_TRUE(prim::copy(context_, to, from).ok());
        expect_holds(to, [&](int64_t i, int64_t j) { return at(from, i, j); });
      }
    }
  }
}

TEST_P(ElementwiseTest, CastsRoundAndOverflowAsOneElementDoes) {
  std::vector<float> values(std::begin(kEdges), std::end(kEdges));
  for (int i = 0; i < 200; ++i)
    values.push_back(std::ldexp(1 + static_cast<float>(i) / 0x1p11F, i % 44 - 27));
  const Tensor x = Tensor::from_blob(values.data(), {1, std::ssize(values)});
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kInt64, DType::kBool}) {
    const Tensor cast = *prim::to_dtype(context_, x, dtype);
    const Tensor want = *Tensor::empty({1, 1}, dtype);
    for (int64_t i = 0; i < x.numel(); ++i) {
      Scalar(values[i]).store(dtype, want.raw_data());
      if (std::isnan(at(want, 0, 0)) && std::isnan(at(cast, 0, i))) continue;
      EXPECT_EQ(at(cast, 0, i), at(want, 0, 0)) << concat(values[i], " as ", dtype);
    }
  }
}

TEST_P(ElementwiseTest, CastsOfInt64AreExactOnBothSidesOfInt32sRange) {
  for (const int64_t edge : {int64_t{INT32_MIN}, int64_t{INT32_MAX}}) {
    for (int64_t rare = edge - 2; rare <= edge + 2; ++rare) {
      std::vector<int64_t> values(70, -3);
      values[37] = rare;
      const Tensor x = *Tensor::from_vector(values, {std::ssize(values)});
      const Tensor wide = *prim::to_dtype(context_, x, DType::kFloat64);
      EXPECT_EQ(*wide.to_vector<double>(), std::vector<double>(values.begin(), values.end()));
      EXPECT_EQ(*prim::to_dtype(context_, wide, DType::kInt64)->to_vector<int64_t>(), values);
      const Tensor narrow = *prim::to_dtype(context_, x, DType::kFloat32);
      values[37] = static_cast<int64_t>(static_cast<float>(rare));
      EXPECT_EQ(*prim::to_dtype(context_, narrow, DType::kInt64)->to_vector<int64_t>(), values);
    }
  }
}

TEST_P(ElementwiseTest, FillsEveryLayout) {
  for (const DType dtype : {DType::kInt8, DType::kFloat16, DType::kFloat32, DType::kComplex64}) {
    for (const Shape& strides : layouts(9, 35)) {
      const Tensor x = matrix(9, 35, strides, dtype);
      ASSERT_TRUE(prim::fill(context_, x, 7).ok());
      expect_holds(x, [](int64_t, int64_t) { return 7; });
    }
  }
}

TEST_P(ElementwiseTest, SplitsAFormulaThatOneProgramCannotHold) {
  std::vector<Tensor> terms;
  Expr sum = 0;
  for (int k = 0; k < 40; ++k)
    sum = sum + terms.emplace_back(matrix(3, 70, {70, 1}, DType::kFloat32)) * Expr(k);
  const Tensor out = matrix(3, 70, {70, 1}, DType::kFloat32);
  ASSERT_TRUE(prim::evaluate_into(context_, sum, out).ok());
  expect_holds(out, [&](int64_t i, int64_t j) {
    double total = 0;
    for (int k = 0; k < 40; ++k) total += at(terms[k], i, j) * k;
    return total;
  });
}

TEST_P(ElementwiseTest, ReadsAnOperandBeforeOverwritingIt) {
  const Tensor x = matrix(70, 70, {70, 1}, DType::kFloat32);
  const Tensor before = *prim::clone(context_, x);
  ASSERT_TRUE(prim::evaluate_into(context_, Expr(x) + *prim::transpose(context_, x, 0, 1), x).ok());
  expect_holds(x, [&](int64_t i, int64_t j) { return at(before, i, j) + at(before, j, i); });
}

TEST_P(ElementwiseTest, UpdatesOverlappingWindowsInTurn) {
  const Tensor line = *Tensor::full({7}, 0);
  const Tensor windows = *Tensor::view_of(line.storage(), DType::kFloat32, {6, 2}, {1, 1}, 0);
  const Tensor terms = *Tensor::from_vector<float>({1, 10}, {2});
  ASSERT_TRUE(prim::evaluate_into(context_, Expr(windows) + terms, windows).ok());
  EXPECT_EQ(*line.to_vector<float>(), (std::vector<float>{1, 11, 11, 11, 11, 11, 10}));
}

TEST_P(ElementwiseTest, RandomNumbersDoNotDependOnTheThreads) {
  const auto draw = [](ThreadPool* threads) {
    RandomState state;
    Context context{.threads = threads, .random = &state};
    return *prim::random_normal(context, {20001}, DType::kFloat32, Device::cpu())
                ->to_vector<float>();
  };
  EXPECT_EQ(draw(nullptr), draw(&threads_));
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, ElementwiseTest, testing::ValuesIn(kAllIsas),
                         [](const auto& each) { return to_string(each.param); });

}  // namespace
}  // namespace sconce::cpu
