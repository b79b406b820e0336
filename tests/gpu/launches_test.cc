// How often the device is launched and waited for.
#include <future>
#include <iostream>
#include <thread>

#include "gmock/gmock.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/ops/table/operator_call.h"
#include "sconce/tests/gpu/counting_queue.h"
#include "sconce/tests/gpu/host_queue.h"
#include "sconce/tests/gpu/models.h"
#include "sconce/tests/gpu/setup.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {
namespace {

using Counts = CountingQueue::Counts;

constexpr int kCallsToSettle = 4;

struct Counted {
  Counted(std::string_view name, std::unique_ptr<gpu::Queue> counted)
      : queue(new CountingQueue(std::move(counted))),
        device(register_gpu(name, std::unique_ptr<gpu::Queue>(queue),
                            {.library_attention_from = 1})) {}

  Arguments upload(const Arguments& arguments) const {
    const Value moved = must(to_device(Value::tuple(arguments), device));
    return {moved.items().begin(), moved.items().end()};
  }

  CountingQueue* queue;
  Device device;
};

const Counted& real() {
  static const Counted gpu("counted", new_queue());
  return gpu;
}

// A CUDA device that has no libraries, and runs nothing.
const Counted& hollow() {
  static const Counted gpu("hollow", std::make_unique<HostQueue>(gpu::Traits{
                                         "", gpu::Dialect::kCuda, 1 << 30, true, true}));
  return gpu;
}

// Those of the last call, with its upload.
Counts count_calls(const Counted& gpu, std::string_view name, Arguments (*inputs)(int),
                   int calls = kCallsToSettle) {
  const Module on_cpu = load_model(name, Device::cpu());
  const Module module = load_model(name, gpu.device);
  Counts counts;
  for (int call = 0; call < calls; ++call) {
    gpu.queue->take_counts();
    const Value got = must(module.forward(gpu.upload(inputs(call))));
    counts = gpu.queue->take_counts();
    if (&gpu != &hollow()) {
      EXPECT_TRUE(succeeds(compare_values(got, must(on_cpu.forward(inputs(call))))))
          << name << call;
    }
  }
  std::printf("%s: %d launches, %d of them by libraries; %d graphs; %d waits\n",
              std::string(name).c_str(), counts.launches(), counts.library_calls,
              counts.graph_launches, counts.waits);
  return counts;
}

TEST(Launches, AreFewWithSconcesOwnKernels) {
  EXPECT_LE(count_calls(hollow(), "resnet50", image).launches(), 60);
  EXPECT_LE(count_calls(hollow(), "bert", tokens).launches(), 100);
}

TEST(Launches, AreFewAtSizesNeverSeen) {
  const auto growing = [](int call) -> Arguments { return {waves(call, {1, 3, 32 + call, 32})}; };
  EXPECT_LE(count_calls(hollow(), "resnet50", growing).launches(), 60);
}

TEST(Launches, GiveTheCpusAnswersWhenFused) {
  const Counts resnet = count_calls(real(), "resnet50", image);
  const Counts bert = count_calls(real(), "bert", tokens);
  EXPECT_EQ(resnet.waits, 0);
  EXPECT_EQ(bert.waits, 1);
  if (tested_device().type() != "cuda") return;
  EXPECT_LE(resnet.launches(), 60);
  EXPECT_LE(bert.launches(), 104);  // cuBLASLt lacks the exact GELU, which costs one in each layer.
}

TEST(Launches, OfSixteenBitImagesNeedNoTransposes) {
  const auto halves = [](int call) -> Arguments {
    Context context;
    return {must(prim::to_dtype(context, waves(call, {2, 3, 8, 12}), DType::kFloat16))};
  };
  EXPECT_LE(count_calls(real(), "half_images", halves).launches(), 30);
}

TEST(Launches, OfARecurringCallBecomeOneGraph) {
  real().queue->has_graphs = true;
  if (real().queue->graphs() == nullptr) GTEST_SKIP() << "the driver has no graphs";
  for (const auto& [name, inputs] :
       {std::make_pair("resnet50", image), {"bert", tokens}, {"graph_network", graph}}) {
    const Counts counts = count_calls(real(), name, inputs, 5 * kCallsToSettle);
    EXPECT_EQ(counts.graph_launches, 1) << name;
    EXPECT_EQ(counts.launches(), 0) << name;
  }
  real().queue->has_graphs = false;
}

// simulated_test.sh makes each one fail.
TEST(Launches, SurviveAFailingLibrary) {
  const Module on_cpu = load_model("resnet50", Device::cpu());
  const auto warn = [](std::string_view text) { std::cerr << text << '\n'; };
  const Module module = must(jit_load("tests/gpu/fixtures/resnet50.pt",
                                      {.devices = {tested_device()}, .on_warning = warn}));
  for (int call = 0; call < 2 * kCallsToSettle; ++call) {
    const Tensor x = waves(call, {2, 3, 8, 8});
    EXPECT_TRUE(succeeds(compare_values(must(module.forward({must(to_device(x, tested_device()))})),
                                        must(on_cpu.forward({x})))));
  }
}

TEST(Launches, OfSixteenBitAttentionAtAnOddDepthGoToTheLibrary) {
  Context context;
  const auto attend = [&context](Device where, bool causal) {
    const auto input = [&](int phase, DType dtype, Ints sizes) {
      return must(prim::to_device(
          context, must(prim::to_dtype(context, waves(phase, sizes), dtype)), where));
    };
    // As models hold them: [batch, position, head, depth].
    const auto heads = [&](int phase, int64_t length) {
      return must(gpu::view(input(phase, DType::kFloat16, {2, length, 3, 7}), {2, 3, length, 7},
                            {21 * length, 7, 21, 1}));
    };
    return must(prim::attention(context, heads(0, 9), heads(1, 21), heads(2, 21),
                                input(3, DType::kFloat32, {9, 21}), {0.5, causal}));
  };
  for (const bool causal : {false, true}) {
    real().queue->take_counts();
    EXPECT_TRUE(
        succeeds(compare_values(attend(real().device, causal), attend(Device::cpu(), causal))));
    gpu::Libraries* libraries = real().queue->libraries();
    const bool has_blas =
        libraries != nullptr && libraries->can_multiply({DType::kFloat16, 1, 1, 1, 1});
    EXPECT_EQ(real().queue->take_counts().library_calls, has_blas ? 2 : 0);
  }
}

Counts count_operator(std::string_view name, Ints sizes, Arguments others) {
  Context context;
  others.insert(others.begin(),
                must(prim::full(context, sizes, 1, DType::kFloat32, hollow().device)));
  hollow().queue->take_counts();
  EXPECT_TRUE(succeeds(internal::call_operator(name, others).status()));
  return hollow().queue->take_counts();
}

TEST(Launches, SpreadALongRowOverTheDevice) {
  constexpr int64_t kLength = 1000000;
  const auto is_spread =
      testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(testing::Ge(200)));
  EXPECT_THAT(count_operator("aten::cumsum", {kLength}, {0}).groups, is_spread);
  EXPECT_THAT(count_operator("aten::softmax", {kLength}, {0}).groups, is_spread);
  EXPECT_THAT(count_operator("aten::group_norm", {1, 1, kLength}, {1}).groups, is_spread);
  EXPECT_THAT(count_operator("aten::nonzero_static", {kLength}, {10}).groups, is_spread);
  EXPECT_THAT(count_operator("aten::topk", {kLength}, {5}).groups, testing::ElementsAre(245, 1));
}

TEST(Waits, AGraphNetworkHasOne) {
  EXPECT_EQ(count_calls(real(), "graph_network", graph).waits, 1);
}

TEST(Waits, KeepABadIndexFromChangingState) {
  const Module module = load_model("tally", real().device);
  const auto add = [&module](int place) {
    return module.forward(real().upload({floats({2, 4}, {2}), indices(place, {1}, 9)}));
  };
  for (int call = 1; call <= 2 * kCallsToSettle; ++call) {
    EXPECT_TRUE(fails_with(add(2).status(), {"aten::index", "index 2 is out of range"}));
    EXPECT_EQ(values_of(must(add(1)))[0], 5 * call);
  }
}

TEST(Waits, LetOtherThreadsLaunch) {
  auto queue = std::make_unique<HostQueue>(gpu::Traits{.memory_bytes = 1 << 20});
  HostQueue& kept = *queue;
  const Device device = register_gpu("slow", std::move(queue));
  const auto fill = [device] {
    Context context;
    return must(prim::full(context, {2}, 1, DType::kFloat32, device));
  };
  std::future<Tensor> other;
  kept.on_read = [&] {
    other = std::async(std::launch::async, fill);
    EXPECT_EQ(other.wait_for(std::chrono::seconds(30)), std::future_status::ready);
  };
  values_of(fill());
  EXPECT_TRUE(other.valid());
}

TEST(Waits, ThatArePutOffStillFailTheRightCall) {
  real().queue->has_graphs = true;
  const Module module = load_model("graph_network", real().device);
  const auto call = [&module](bool is_bad) {
    for (int i = 0; i < 20; ++i) {
      const absl::Status status =
          module
              .forward(
                  real().upload({indices(i, {11}, 1000), indices(12, {2, 40}, is_bad ? 13 : 11)}))
              .status();
      EXPECT_TRUE(is_bad ? fails_with(status, {"out of range", "of size 11"}) : succeeds(status));
    }
  };
  call(false);
  std::thread bad(call, true);
  call(false);
  bad.join();
  real().queue->has_graphs = false;
}

}  // namespace
}  // namespace sconce::test
