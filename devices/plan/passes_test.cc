#include <random>

#include "gtest/gtest.h"
#include "sconce/devices/plan/arena.h"
#include "sconce/devices/plan/passes.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"

namespace sconce::plan {
namespace {

using prim::Expr;

// Writes down the launches of each test.
class Passes : public testing::Test, public Observer {
 protected:
  Passes() { context.observer = this; }

  void on_launch(const Launch& launch, bool staged) override {
    Recording::Step& step = recording_.steps.emplace_back(Recording::Step::of(launch));
    for (const Tensor& input : launch.inputs) step.inputs.push_back(view_of(input));
    for (const Tensor& output : launch.outputs) step.outputs.push_back(view_of(output));
  }

  Tensor of(const Expr& formula) { return prim::evaluate(context, formula).value(); }

  // `x` and `results` are its externals.
  Graph graph_for(std::vector<Tensor> results, std::initializer_list<void (*)(Graph&)> passes) {
    results.push_back(x);
    for (int i = 0; i < std::ssize(results); ++i)
      recording_.buffers[view_of(results[i]).buffer].external = i;
    Graph graph(recording_);
    for (const auto pass : passes) pass(graph);
    graph.erase_removed_nodes();
    return graph;
  }

  Context context;
  const Tensor x = Tensor::full({4, 8}, 1).value();

 private:
  View view_of(const Tensor& tensor) {
    const auto buffer = std::ranges::find(storages_, tensor.storage()) - storages_.begin();
    if (buffer == std::ssize(storages_)) {
      storages_.push_back(tensor.storage());
      recording_.buffers.push_back({.bytes = tensor.storage()->size()});
    }
    return View::of(tensor, static_cast<int>(buffer));
  }

  Recording recording_;
  std::vector<Ref<Storage>> storages_;
};

TEST_F(Passes, JoinAChainOfFormulas) {
  const Tensor y = of(exp(Expr(of(Expr(of(Expr(x) * 2)) + 1))));
  EXPECT_EQ(graph_for({y}, {fuse_elementwise}).nodes.size(), 1);
}

TEST_F(Passes, KeepAResultThatIsSeenOutside) {
  const Tensor doubled = of(Expr(x) * 2);
  EXPECT_EQ(graph_for({doubled, of(Expr(doubled) + 1)}, {fuse_elementwise}).nodes.size(), 2);
}

TEST_F(Passes, MoveNoReadPastAWrite) {
  const Tensor doubled = of(Expr(x) * 2);
  ASSERT_TRUE(prim::fill(context, x, 5).ok());
  EXPECT_EQ(graph_for({of(Expr(doubled) + 1)}, {fuse_elementwise}).nodes.size(), 3);
}

TEST_F(Passes, JoinFormulasThatWorkInPlace) {
  const Tensor y = of(Expr(x) * 2);
  ASSERT_TRUE(prim::evaluate_into(context, Expr(y) + 1, y).ok());
  EXPECT_EQ(graph_for({y}, {separate_overwrites, fuse_elementwise}).nodes.size(), 1);
}

TEST_F(Passes, RemoveWhatNothingReadsUnlessItCanFail) {
  of(Expr(of(Expr(x) * 2)) + 1);
  const Tensor whole = of(Expr(x).to(DType::kInt64));
  of(prim::floor_divide(whole, whole));
  EXPECT_EQ(graph_for({}, {remove_unread_results}).nodes.size(), 2);
}

TEST_F(Passes, ReadPastAPlainCopy) {
  const Tensor y = of(Expr(prim::clone(context, x).value()) + 1);
  EXPECT_EQ(graph_for({y}, {skip_plain_copies, remove_unread_results}).nodes.size(), 1);
}

TEST(Arena, BlocksThatLiveTogetherNeverOverlap) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
  std::vector<ArenaBlock> blocks;
  size_t total = 0;
  for (int step = 0; step < 300; ++step) {
    blocks.push_back({1 + random() % 5000, step, step + static_cast<int>(random() % 12)});
    total += blocks.back().bytes;
  }
  const size_t size = lay_out(blocks);
  EXPECT_LT(size, total / 8);
  for (const ArenaBlock& a : blocks) {
    EXPECT_EQ(a.offset % 64, 0);
    EXPECT_LE(a.offset + a.bytes, size);
    for (const ArenaBlock& b : blocks) {
      if (a.first_step >= b.first_step || a.last_step < b.first_step) continue;
      EXPECT_TRUE(a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
    }
  }
}

}  // namespace

}  // namespace sconce::plan
