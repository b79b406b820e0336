#include <thread>

#include "sconce/tests/runtime/planning.h"

namespace sconce::test {
namespace {

class Plans : public WithAndWithoutPlans {};

TEST_F(Plans, GiveTheInterpretersAnswersAtEveryShape) {
  for (const char* method : {"forward", "bottleneck", "layouts", "attend", "attend_filled",
                             "attend_chosen", "aliases"}) {
    for (const Shape& sizes :
         {Shape{2, 8, 6, 7}, Shape{1, 8, 2, 2}, Shape{1, 8, 21, 18}, Shape{2, 8, 6, 7}}) {
      EXPECT_EQ(settle(method, sizes).interpreted, 0) << method;
    }
  }
}

TEST_F(Plans, FuseLayersWithWhatFollowsThem) {
  // A transposition, two convolutions, the sum with x in the caller's layout, pool, mean and head.
  EXPECT_LE(settle("forward").planned, 7);
  // Four convolutions and the gate's mean, between two transpositions.
  EXPECT_LE(settle("bottleneck").planned, 7);
  EXPECT_LE(settle("attend").planned, 2);
  EXPECT_LE(settle("attend_masked").planned, 2);
  // The comparison, the mask and the attention.
  EXPECT_LE(settle("attend_filled", {1, 8, 150, 7}).planned, 3);
  EXPECT_LE(settle("attend_chosen", {2, 8, 150, 7}).planned, 3);
}

TEST_F(Plans, CarryStateFromCallToCall) {
  EXPECT_EQ(settle("stream").interpreted, 0);
  for (int i = 0; i < 2 * kCalls; ++i) {
    call("stream", {noise()});
    call("offset", {noise()});
  }
  EXPECT_EQ(call("offset", {noise()}).interpreted, 0);
}

TEST_F(Plans, KeepAliases) {
  settle("aliases");
  const Tensor x = noise();
  ASSERT_EQ(call("aliases", {x}).interpreted, 0);
  const std::vector<Tensor> results = tensors_in(last_);
  EXPECT_TRUE(results[0].is_same(x));
  EXPECT_EQ(results[1].storage(), x.storage());
  EXPECT_TRUE(results[2].is_same(results[3]));
  EXPECT_EQ(results[4].storage(), results[2].storage());
  EXPECT_EQ(results[6].storage(), must(planned_.attribute("dense.weight")).as_tensor().storage());
  results[5].data<int64_t>()[0] = 9;  // A result that is constant is still the caller's own.
  call("aliases", {noise()});
}

TEST_F(Plans, TellSharedArgumentsFromSeparateOnes) {
  for (int i = 0; i < kCalls; ++i) {
    const Tensor x = noise({6});
    const auto view = [&x](int64_t offset) {
      return must(Tensor::view_of(x.storage(), x.dtype(), {4}, {1}, offset));
    };
    call("pair", {view(0), noise({4})});
    call("pair", {view(0), view(0)});
    call("pair", {view(i % 3), view(1)});
    const Tensor same = view(2);
    call("pair", {same, same});
    call("shift", {view(i / 5)});
  }
}

TEST_F(Plans, NoticeChangedAttributesAndWeights) {
  settle("forward");
  set_in_both("gain", 2.5);
  EXPECT_EQ(settle("forward").interpreted, 0);
  set_in_both("head.weight", noise({3, 8}));
  EXPECT_EQ(settle("forward").interpreted, 0);
  const auto weight = [](const Module& module) {
    return must(module.attribute("first.0.weight")).as_tensor().data<float>();
  };
  float* const pointers[] = {weight(plain_), weight(planned_)};
  for (int i = 0; i < kCalls; ++i) {
    for (float* pointer : pointers) pointer[i] += 1;
    call("forward", {noise()});
  }
  planned_.train();
  plain_.train();
  settle("forward");
}

TEST_F(Plans, LeaveToTheInterpreterWhatTheyCannotRepeat) {
  const StepCounter steps = settle("branch");
  EXPECT_GT(steps.interpreted, 0);
  EXPECT_GT(steps.planned, 0);  // The layers on either side of the branch.
  EXPECT_GT(settle("tally").interpreted, 0);
  EXPECT_GT(settle("remember").interpreted, 0);
}

TEST_F(Plans, FailAsTheInterpreterDoes) {
  const auto rows = [](int64_t row) { return must(Tensor::from_vector<int64_t>({row}, {1})); };
  for (int i = 0; i < kCalls; ++i) call("pick", {noise({5}), rows(i % 5)});
  EXPECT_EQ(planned_.run_method("pick", {noise({5}), rows(5)}).status().code(),
            plain_.run_method("pick", {noise({5}), rows(5)}).status().code());
  EXPECT_EQ(call("pick", {noise({5}), rows(4)}).interpreted, 0);
}

TEST_F(Plans, ServeManyThreadsAtOnce) {
  std::vector<std::thread> threads;
  for (int t = 0; t < 8; ++t) {
    const Tensor x = noise({1 + t % 2, 8, 6, 7});
    threads.emplace_back(
        [x, want = must(plain_.forward({x})), module = t < 6 ? planned_ : must(planned_.clone())] {
          for (int i = 0; i < 50; ++i)
            EXPECT_TRUE(succeeds(compare_values(must(module.forward({x})), want)));
        });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace sconce::test
