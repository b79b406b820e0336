// Holds the kernels to the CPU's answers.
#include <bit>
#include <cmath>
#include <cstring>

#include "gmock/gmock.h"
#include "sconce/devices/conformance/suite.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/tests/gpu/large_cases.h"
#include "sconce/tests/gpu/setup.h"
#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {
namespace {

using testing::ContainsRegex;
using testing::IsEmpty;

TEST(Kernels, PassTheConformanceSuiteAndStageOnlyWhatTheManualSays) {
  constexpr const char* kStaged =
      "complex|^(quantized|fft|host)|^random: (poisson|gamma|binomial)|^elementwise: "
      "(erfcx|erfinv|ndtri|poly|zeta|gamma_|bessel_|airy_)";
  const std::vector<CheckResult> results = check_backend(tested_device());
  EXPECT_GT(results.size(), 1000);
  for (const auto& [name, outcome, reason] : results) {
    EXPECT_NE(outcome, CheckResult::Outcome::kFailed) << name << ": " << reason;
    if (outcome == CheckResult::Outcome::kPassedStaged) {
      EXPECT_THAT(name, ContainsRegex(kStaged));
    }
  }
}

TEST(Kernels, CrossTheEdgesOfTilesAndParts) {
  EXPECT_THAT(check_large_cases(tested_device()), IsEmpty());
}

// Tensors that need these are too large for a test, so the thresholds are lowered.
TEST(Kernels, UseWidePositionsAndLargeTiles) {
  const Device wide = register_gpu("wide", new_queue(), {.wide_from = 1, .large_tiles_from = 1});
  const std::vector<std::string_view> quick = {"convolution: several", "copy: eight"};
  const std::vector<std::string_view> all = {""};
  for (const std::string_view prefix : tests_all() ? all : quick) {
    EXPECT_THAT(check_large_cases(wide, prefix), IsEmpty());
  }
}

TEST(Kernels, GiveTheSameAnswersWhenTailored) {
  const Device tailored = register_gpu("tailored", new_queue(), {.tailored_from = 1});
  const std::vector<std::string_view> quick = {"convolution: depthwise",
                                               "convolution: transposed rows", "copy: eight"};
  const std::vector<std::string_view> all = {""};
  for (const std::string_view prefix : tests_all() ? all : quick) {
    EXPECT_THAT(check_large_cases(tailored, prefix), IsEmpty());
  }
}

TEST(Kernels, RoundTo16BitsExactlyAsTheCpuDoes) {
  // Every 16-bit float, every tie between two, and the floats on either side of those.
  std::vector<float> values;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 1 << 12) {
    for (const uint32_t near : {bits - 1, bits, bits + 1}) {
      if (!std::isnan(std::bit_cast<float>(near))) values.push_back(std::bit_cast<float>(near));
    }
  }
  Context context;
  const Tensor x = floats(values, {std::ssize(values)});
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    const auto rounded = [&](Device where) {
      const Tensor narrow =
          must(prim::to_dtype(context, must(prim::to_device(context, x, where)), dtype));
      return values_of(must(prim::to_dtype(context, narrow, DType::kFloat32)));
    };
    EXPECT_EQ(std::memcmp(rounded(tested_device()).data(), rounded(Device::cpu()).data(),
                          values.size() * sizeof(float)),
              0)
        << to_string(dtype);
  }
}

TEST(Kernels, ReportAFaultAtOnceAndOnlyOnce) {
  Context context;
  const Tensor x = must(prim::full(context, {3, 5}, 1, DType::kInt64, tested_device()));
  const auto pick = [&](int64_t column) {
    const Tensor index = must(prim::full(context, {2}, column, DType::kInt64, x.device()));
    return prim::index_select(context, x, 1, index).status();
  };
  EXPECT_EQ(pick(5), absl::OutOfRangeError("index 5 is out of range for dimension 1 of size 5"));
  EXPECT_TRUE(succeeds(pick(4)));
  EXPECT_TRUE(fails_with(prim::evaluate(context, remainder(prim::Expr(x), 0)).status(),
                         {"ZeroDivisionError"}));
  EXPECT_TRUE(succeeds(prim::evaluate(context, remainder(prim::Expr(7), x)).status()));
}

TEST(Kernels, LeaveTooManyDimensionsToTheCpu) {
  Context context;
  const Tensor x = must(prim::full(context, Shape(9, 2), 3, DType::kFloat32, tested_device()));
  EXPECT_EQ(context.host_fallbacks, 1);
  EXPECT_EQ(values_of(x), std::vector<float>(512, 3));
}

}  // namespace
}  // namespace sconce::test
