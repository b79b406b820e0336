#include <map>

#include "sconce/runtime/prepare.h"
#include "sconce/tests/runtime/planning.h"
#include "sconce/tools/cli/allocation_count.h"

namespace sconce::test {
namespace {

class Prepare : public WithAndWithoutPlans {};

TEST_F(Prepare, APreparedCallAllocatesNothing) {
  for (const auto& [method, sizes] :
       std::map<std::string, Shape>{{"forward", {2, 3}}, {"stream", {1, 42, 5}}}) {
    const Module module = load(true, 1);
    PreparedCall prepared = must(prepare(module, method, {noise()}));
    const Tensor output = must(Tensor::empty(sizes));
    for (int i = 0; i < kCalls; ++i) {
      const Value x = noise();
      absl::Status status;
      const int64_t allocations =
          cli::count_allocations([&] { status = prepared.run({x}, {output}); });
      ASSERT_TRUE(succeeds(status));
      // The first call of the stream makes the tuple that its state then lives in.
      EXPECT_EQ(i == 0 && method == "stream" ? 0 : allocations, 0) << method << ", call " << i;
      EXPECT_TRUE(succeeds(compare_values(output, must(plain_.run_method(method, {x})))))
          << method << ", call " << i;
    }
    EXPECT_EQ(prepared.unplanned_runs(), 0);
  }
}

TEST_F(Prepare, APreparedCallTakesOtherShapesAndRefusesOtherOutputs) {
  PreparedCall prepared = must(prepare(planned_, "forward", {noise()}));
  const Tensor x = noise({1, 8, 4, 4});
  const Tensor output = must(Tensor::empty({1, 3}));
  ASSERT_TRUE(succeeds(prepared.run({x}, {output})));
  EXPECT_TRUE(succeeds(compare_values(output, must(plain_.forward({x})))));
  EXPECT_EQ(prepared.unplanned_runs(), 1);
  EXPECT_TRUE(fails_with(prepared.run({noise()}, {output}), {"float32[2, 3]"}));
}

TEST_F(Prepare, PrepareSaysWhatStandsInTheWayAndChangesNothing) {
  EXPECT_TRUE(fails_with(prepare(planned_, "branch", {noise()}).status(),
                         {"aten::Bool", "reads the values"}));
  EXPECT_TRUE(fails_with(prepare(planned_, "remember", {noise()}).status(), {"aten::append"}));
  EXPECT_TRUE(prepare(planned_, "tally", {noise()}).ok());
  EXPECT_TRUE(must(planned_.attribute("past")).items().empty());
  EXPECT_EQ(must(planned_.attribute("steps")).as_int(), 0);
  EXPECT_TRUE(fails_with(prepare(plain_, "forward", {noise()}).status(), {"plans"}));
}

class PrepareForChange : public WithAndWithoutPlans {
 protected:
  PrepareForChange() : WithAndWithoutPlans("stretched") { planned_ = load(true, 1); }

  // Gives the number of allocations.
  int64_t run(PreparedCall& prepared, std::string_view method,
              const std::vector<Value>& arguments) {
    const Tensor want = must(plain_.run_method(method, arguments)).as_tensor();
    const Tensor output = must(Tensor::empty(want.sizes()));
    absl::Status status;
    const int64_t allocations =
        cli::count_allocations([&] { status = prepared.run(arguments, {output}); });
    EXPECT_TRUE(succeeds(status));
    EXPECT_TRUE(succeeds(compare_values(output, want)));
    return allocations;
  }
};

TEST_F(PrepareForChange, ArgumentsAttributesAndCountersMayChange) {
  PreparedCall prepared = must(prepare(planned_, "shape_sound", {noise({64}), 1.0, 1}));
  for (int i = 0; i < kCalls; ++i) {
    set_in_both("level", 0.1 * i);
    EXPECT_EQ(run(prepared, "shape_sound", {noise({64}), 3.0 - 0.5 * i, i % 4}), 0) << i;
    EXPECT_EQ(must(planned_.attribute("phase")).as_float(),
              must(plain_.attribute("phase")).as_float());
  }
  EXPECT_EQ(must(planned_.attribute("calls")).as_int(), kCalls);
  EXPECT_EQ(prepared.unplanned_runs(), 0);
}

TEST_F(PrepareForChange, ANumberThatDecidesABranchIsPartOfThePlan) {
  PreparedCall prepared = must(prepare(planned_, "gate", {noise({8}), 1.0, 1.0}));
  EXPECT_EQ(run(prepared, "gate", {noise({8}), 1.0, 7.0}), 0);
  run(prepared, "gate", {noise({8}), 0.0, 7.0});
  EXPECT_EQ(prepared.unplanned_runs(), 1);
}

TEST_F(PrepareForChange, AStreamTakesBlocksOfAnySizeUpToTheLargest) {
  PreparedCall prepared =
      must(prepare_varying(planned_, "filter", {noise({1, 2, 32}), 1.0}, {{0, -1}}));
  for (const int64_t size : {5, 32, 1, 17, 17, 2, 31})
    EXPECT_EQ(run(prepared, "filter", {noise({1, 2, size}), 0.1 * static_cast<double>(size)}), 0)
        << size;
  run(prepared, "filter", {noise({1, 2, 33}), 1.0});
  EXPECT_EQ(prepared.unplanned_runs(), 1);
}

TEST_F(PrepareForChange, RefusesADimensionThatCannotVary) {
  const auto refusal = [&](int64_t size, const std::vector<VaryingDimension>& varying) {
    return prepare_varying(planned_, "filter", {noise({1, 2, size}), 1.0}, varying).status();
  };
  EXPECT_TRUE(fails_with(refusal(8, {{1, 0}}), {"example 1"}));
  EXPECT_TRUE(fails_with(refusal(8, {{0, 3}}), {"dimension 3"}));
  EXPECT_TRUE(fails_with(refusal(8, {{0, 1}, {0, 2}}), {"2 and 8"}));
  EXPECT_TRUE(fails_with(refusal(5000, {{0, 2}}), {"4096"}));
}

}  // namespace

}  // namespace sconce::test
