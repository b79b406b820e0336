#include <algorithm>
#include <atomic>

#include "sconce/tests/runtime/planning.h"

namespace sconce::test {
namespace {

class Stretches : public WithAndWithoutPlans {
 protected:
  Stretches() : WithAndWithoutPlans("stretched") {}

  // Zeros, but for one corner.
  static Tensor mask() {
    const Tensor x = must(Tensor::full({1, 32, 32, 32}, 0));
    std::fill_n(x.data<float>(), 7, 3.7F);
    return x;
  }
};

TEST_F(Stretches, ServeEverySizeOnBothSidesOfAHostRead) {
  call("forward", {noise({2, 8, 9})});
  for (int64_t length = 300; length < 330; ++length) {
    const StepCounter steps = call("forward", {noise({2, 8, length})});
    EXPECT_GE(steps.stretches, 2);
    EXPECT_GE(steps.planned, 3);
  }
}

TEST_F(Stretches, NoticeAChangeBehindAComputedWeight) {
  for (int64_t length = 9; length < 20; ++length) {
    if (length == 15) set_in_both("length", noise({16, 1, 1}));
    call("forward", {noise({2, 8, length})});
  }
}

TEST_F(Stretches, ACloneStartsWarm) {
  call("forward", {noise({2, 8, 9})});
  planned_ = must(planned_.clone());
  EXPECT_GT(call("forward", {noise({2, 8, 300})}).planned, 0);
}

TEST_F(Stretches, UseWinogradAtNewSizesUnlessItIsRuledOut) {
  for (const bool allowed : {true, false}) {
    planned_ = must(jit_load(path_, {.winograd = allowed}));
    call("convolve", {noise({1, 32, 30, 30})});
    EXPECT_EQ(call("convolve", {noise({1, 32, 33, 31})}).used("inograd"), allowed);
  }
}

TEST_F(Stretches, LeaveWinogradOutWhereItsWeightsWouldBeVast) {
  for (const auto& [outputs, fits] : {std::pair(512, true), std::pair(1664, false)}) {
    Module module = must(jit_load(path_));
    ASSERT_TRUE(succeeds(
        module.set_attribute("wide.weight", must(Tensor::full({outputs, 1024, 3, 3}, 1)))));
    StepCounter steps;
    for (int i = 0; i < kCalls; ++i) {
      steps = {};
      must(internal::run_method(module.program(), module.object(), "convolve",
                                {noise({1, 1024, 12, 12})}, {}, &steps));
    }
    EXPECT_GT(steps.planned, 0);
    EXPECT_EQ(steps.used("inograd"), fits) << outputs;
  }
}

TEST_F(Stretches, PackLayersOf16Bits) {
  // Sums in another order may round to the next number.
  for (const auto& [name, step] : {std::pair("float16", 0x1p-10), std::pair("bfloat16", 0x1p-7)}) {
    plain_ = must(jit_load(fixture(name), {.plans = false}));
    planned_ = must(jit_load(fixture(name)));
    tolerance_ = step;
    call("forward", {noise({2, 8, 9, 9})});
    for (const int64_t width : {10, 17, 30}) {
      const StepCounter steps = call("forward", {noise({2, 8, 9, width})});
      EXPECT_FALSE(steps.kernels.contains("matmul") || steps.kernels.contains("convolution"));
      EXPECT_GE(steps.planned, 2);
    }
  }
}

TEST_F(Stretches, KeepExactZerosThatAreCompared) {
  for (int i = 0; i < kCalls; ++i) call("find_zeros", {mask()});
  EXPECT_GT(call("find_zeros", {mask()}).planned, 0);
}

TEST_F(Stretches, StopWhenAsked) {
  std::atomic<int64_t> asks_left = INT64_MAX;
  const Module module = must(jit_load(path_, {.should_stop = [&] { return --asks_left < 0; }}));
  const std::vector<Value> arguments = {noise({128, 128}), 400};
  for (int i = 0; i < 4; ++i) must(module.run_method("spin", arguments));
  asks_left = 1;
  EXPECT_EQ(module.run_method("spin", arguments).status().code(), absl::StatusCode::kCancelled);
}

TEST_F(Stretches, LeaveTheStateOfAFailedCallAsTheInterpreterDoes) {
  const auto rows = [](int64_t row) { return must(Tensor::from_vector<int64_t>({row}, {1})); };
  for (int i = 0; i < kCalls; ++i) {
    call("pick", {noise({4, 16}), rows(i % 4)});
    for (const Module& module : {plain_, planned_})
      EXPECT_FALSE(module.run_method("pick", {noise({4, 16}), rows(4)}).ok());
    EXPECT_EQ(values_of(must(planned_.attribute("seen"))),
              values_of(must(plain_.attribute("seen"))));
  }
}

TEST_F(Stretches, GiveWayUnderAMemoryLimit) {
  planned_ = must(jit_load(path_, {.max_memory = 4 << 20}));
  for (int64_t length = 1000; length < 1100; ++length) {
    for (int i = 0; i < 3; ++i) call("forward", {noise({2, 8, length})});
  }
}

TEST_F(Stretches, AGrowingCacheLeavesEarlierHoldersTheirValues) {
  for (int i = 0; i < 60; ++i) call("decode", {noise({2, 1, 512})});
  const Value earlier = must(planned_.attribute("keys"));
  const Value want = must(plain_.attribute("keys"));
  for (int i = 0; i < 20; ++i) call("decode", {noise({2, 1, 512})});
  // Going back makes a second branch from the same tensor.
  const Value later = must(planned_.attribute("keys"));
  const Value want_later = must(plain_.attribute("keys"));
  ASSERT_TRUE(succeeds(planned_.set_attribute("keys", earlier)));
  ASSERT_TRUE(succeeds(plain_.set_attribute("keys", want)));
  for (int i = 0; i < 20; ++i) call("decode", {noise({2, 1, 512})});
  EXPECT_EQ(values_of(earlier), values_of(want));
  EXPECT_EQ(values_of(later), values_of(want_later));
}

}  // namespace

}  // namespace sconce::test
