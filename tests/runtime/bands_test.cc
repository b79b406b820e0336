#include "sconce/tests/runtime/planning.h"

namespace sconce::test {
namespace {

class Bands : public WithAndWithoutPlans {
 protected:
  static constexpr int64_t kNodes = 200;

  Bands() : WithAndWithoutPlans("messages") {}

  std::vector<Value> graph(int64_t edges) {
    const auto ends = [&] {
      std::vector<int64_t> nodes(edges);
      for (int64_t& node : nodes) node = static_cast<int64_t>(random_() % kNodes);
      return must(Tensor::from_vector(nodes, {edges}));
    };
    return {noise({kNodes, 32}), ends(), ends()};
  }
};

TEST_F(Bands, GiveTheInterpretersAnswersWithAnyThreadsAndEdges) {
  for (const int threads : {1, 2, 3}) {
    planned_ = load(true, threads);
    for (const char* method : {"forward", "keep_messages", "two_hops", "forces"}) {
      call(method, graph(5000));
      // The first is a whole number of blocks.
      for (const int64_t edges : {6144, 6145, 9001})
        EXPECT_TRUE(call(method, graph(edges)).used("band")) << method << " of " << edges;
      EXPECT_FALSE(call(method, graph(50)).used("band")) << method;
    }
  }
}

TEST_F(Bands, ComputeRowsAgainOnlyFromWhatIsUnchanged) {
  for (const bool edits : {false, false, true, true}) {
    std::vector<Value> arguments = graph(5000 + static_cast<int64_t>(random_() % 1000));
    arguments.emplace_back(edits);
    call("there_and_back", arguments);
  }
}

TEST_F(Bands, StoreNoRowsThatTheyCanComputeAgain) {
  constexpr int64_t kEdges = 60000;
  constexpr size_t kBytesOfRows = kEdges * 32 * sizeof(float);  // An operator's result, at first.
  planned_ = must(jit_load(path_, {.threads = 1, .max_memory = kBytesOfRows * 3 / 2}));
  for (const int64_t edges : {int64_t{100}, kEdges}) {
    std::vector<Value> arguments = graph(edges);
    arguments.emplace_back(false);
    EXPECT_EQ(call("there_and_back", arguments).used("band"), edges == kEdges);
  }
}

TEST_F(Bands, SumInTheSameOrderOnEveryCall) {
  const std::vector<Value> arguments = graph(20000);
  for (int i = 0; i < 3; ++i) call("forward", arguments);
  const std::vector<float> first = values_of(last_);
  for (int i = 0; i < kCalls; ++i)
    EXPECT_EQ(values_of(must(planned_.run_method("forward", arguments))), first);
}

TEST_F(Bands, ReportABadIndexAsTheInterpreterDoes) {
  for (int i = 0; i < kCalls; ++i) {
    call("forward", graph(7000));
    const std::vector<Value> arguments = graph(7000);
    arguments[1 + i % 2].as_tensor().data<int64_t>()[i * 600] = i % 3 == 0 ? -kNodes - 1 : kNodes;
    const auto first_line_of_error = [&](const Module& module) {
      const std::string message = module.run_method("forward", arguments).status().ToString();
      return message.substr(0, message.find('\n'));
    };
    const std::string want = first_line_of_error(plain_);
    EXPECT_TRUE(want.starts_with("OUT_OF_RANGE")) << want;
    EXPECT_EQ(first_line_of_error(planned_), want);
    EXPECT_EQ(values_of(must(planned_.attribute("seen"))),
              values_of(must(plain_.attribute("seen"))));
  }
}

}  // namespace
}  // namespace sconce::test
