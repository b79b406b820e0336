// The interpreter, which the operator tests hold to PyTorch's answers, is the judge here.
#include <map>
#include <random>
#include <thread>

#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/prepare.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tools/cli/allocation_count.h"

namespace sconce::test {
namespace {

constexpr int kCalls = 12;

class StepCounter final : public internal::Profiler {
 public:
  void begin(const Work& work) override { ++(work.kernel.empty() ? interpreted : planned); }
  void end() override {}

  int interpreted = 0;
  int planned = 0;
};

class Plans : public testing::Test {
 protected:
  static Module load(bool plans, int threads) {
    return must(jit_load(fixture("planned"), {.threads = threads, .plans = plans}));
  }

  Tensor noise(Ints sizes = {2, 8, 6, 7}) {
    std::vector<float> values(product(sizes));
    for (float& value : values) value = std::normal_distribution<float>()(random_);
    return floats(values, sizes);
  }

  // Makes the call on both modules. Its results and what it does to its arguments must agree.
  StepCounter call(std::string_view method, const std::vector<Value>& arguments) {
    const Value copies = must(copy_to_device(Value::tuple(arguments), Device::cpu()));
    const Value want =
        must(plain_.run_method(method, {copies.items().begin(), copies.items().end()}));
    StepCounter steps;
    last_ = must(
        internal::run_method(planned_.program(), planned_.object(), method, arguments, {}, &steps));
    EXPECT_TRUE(succeeds(compare_values(Value::tuple({last_, Value::tuple(arguments)}),
                                        Value::tuple({want, copies}),
                                        {.tolerance = 2e-5, .strides = true})))
        << method;
    return steps;
  }

  StepCounter settle(std::string_view method, Ints sizes = {2, 8, 6, 7}) {
    for (int i = 1; i < kCalls; ++i) call(method, {noise(sizes)});
    return call(method, {noise(sizes)});
  }

  void set_in_both(std::string_view name, const Value& value) {
    for (Module* module : {&plain_, &planned_}) {
      ASSERT_TRUE(
          succeeds(module->set_attribute(name, must(copy_to_device(value, Device::cpu())))));
    }
  }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
  Module plain_ = load(false, 1);
  Module planned_ = load(true, 2);
  Value last_;
};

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

TEST_F(Plans, APreparedCallAllocatesNothing) {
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

TEST_F(Plans, APreparedCallTakesOtherShapesAndRefusesOtherOutputs) {
  PreparedCall prepared = must(prepare(planned_, "forward", {noise()}));
  const Tensor x = noise({1, 8, 4, 4});
  const Tensor output = must(Tensor::empty({1, 3}));
  ASSERT_TRUE(succeeds(prepared.run({x}, {output})));
  EXPECT_TRUE(succeeds(compare_values(output, must(plain_.forward({x})))));
  EXPECT_EQ(prepared.unplanned_runs(), 1);
  EXPECT_TRUE(fails_with(prepared.run({noise()}, {output}), {"float32[2, 3]"}));
}

TEST_F(Plans, PrepareSaysWhatStandsInTheWayAndChangesNothing) {
  EXPECT_TRUE(fails_with(prepare(planned_, "branch", {noise()}).status(),
                         {"aten::Bool", "reads the values"}));
  EXPECT_TRUE(fails_with(prepare(planned_, "remember", {noise()}).status(), {"aten::append"}));
  EXPECT_TRUE(fails_with(prepare(planned_, "tally", {noise()}).status(), {"state"}));
  EXPECT_TRUE(must(planned_.attribute("past")).items().empty());
  EXPECT_EQ(must(planned_.attribute("steps")).as_int(), 0);
  EXPECT_TRUE(fails_with(prepare(plain_, "forward", {noise()}).status(), {"plans"}));
}

}  // namespace
}  // namespace sconce::test
