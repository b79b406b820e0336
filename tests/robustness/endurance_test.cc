// Many threads, many calls, many loads and large models. tools/soak.sh runs the long forms.
#include <ctime>
#include <thread>

#include "absl/functional/function_ref.h"
#include "sconce/ir/containers.h"
#include "sconce/tests/robustness/archives.h"
#include "sconce/tests/robustness/heap.h"
#include "sconce/tests/robustness/helpers.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {
namespace {

// A shared module for methods that change no state, and a clone for one that does.
Value work(const Module& shared, int thread) {
  const Module own = must(shared.clone());
  std::vector<Value> results;
  for (int i = 0; i < sized(8, 500); ++i) {
    const Tensor x = image(thread + i, 1 + i % 2);
    for (const char* method : {"forward", "bottleneck", "layouts", "attend", "branch"}) {
      results.push_back(must(shared.run_method(method, {x})));
    }
    results.push_back(must(own.run_method("stream", {x})));
    EXPECT_FALSE(shared.forward({floats({1}, {1})}).ok());
  }
  return Value::list(std::move(results));
}

TEST(EnduranceTest, EightThreadsGiveTheAnswersOfOne) {
  constexpr int kThreads = 8;
  const Module shared = must(jit_load(fixture("planned"), {.threads = 2}));
  std::vector<Value> results(kThreads);
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back([&, i] { results[i] = work(shared, i); });
  for (std::thread& thread : threads) thread.join();
  const Module alone = must(jit_load(fixture("planned"), {.threads = 1, .plans = false}));
  for (int i = 0; i < kThreads; ++i)
    EXPECT_TRUE(succeeds(compare_values(results[i], work(alone, i))));
}

// After the first tenth, nothing more may stay allocated.
void expect_flat(std::string_view what, int count, absl::FunctionRef<void(int)> step) {
  for (int i = 0; i < count / 10; ++i) step(i);
  const HeapUse early = heap_use();
  for (int i = count / 10; i < count; ++i) step(i);
  const HeapUse late = heap_use();
  std::puts(concat(count, " ", what, ": the heap holds ", early.live_bytes,
                   " bytes after a tenth of them, and ", late.live_bytes, " at the end")
                .c_str());
  EXPECT_LE(late.live_blocks, early.live_blocks) << what;
  EXPECT_LE(late.live_bytes, early.live_bytes + 4096) << what;  // malloc rounds unevenly.
}

TEST(EnduranceTest, MemoryStaysFlatOverStatefulCalls) {
  const Tensor x = image(0);
  for (const bool plans : {true, false}) {
    const Module module = must(jit_load(fixture("planned"), {.threads = 1, .plans = plans}));
    expect_flat(plans ? "planned calls" : "interpreted calls", sized(2000, 1000000),
                [&](int) { must(module.run_method("stream", {x})); });
  }
}

TEST(EnduranceTest, MemoryStaysFlatOverLoadsAndFailures) {
  const Tensor x = image(0);
  const std::string bytes = contents_of(fixture("planned"));
  expect_flat("loads", sized(30, 1000), [&](int) {
    const Module module = must(load_bytes(bytes));
    for (int i = 0; i < 3; ++i) must(must(module.clone()).run_method("stream", {x}));
    for (int i = 0; i < 3; ++i) must(module.forward({x}));
    EXPECT_FALSE(module.run_method("pick", {x, x}).ok());
    EXPECT_FALSE(load_bytes(bytes, {.max_memory = 1000}).ok());
  });
}

std::string with_lines(int count) {
  return archive_of(module_source(repeated("x = torch.add(x, @)\n", count) + "return x"));
}

std::string with_methods(int count) {
  return archive_of(module_source(
      repeated("x = self.f@(x)\n", count) + "return x",
      repeated("  def f@(self: __torch__.M, x: Tensor) -> Tensor:\n    return torch.neg(x)\n",
               count)));
}

// Each child has a class of its own, as in a trace.
std::string with_modules(int count) {
  std::string children;
  for (int i = 0; i < count; ++i)
    children += pickled_text(concat("m", i)) + concat("c__torch__\nC", i, "\n)\x81}b");
  return archive_of(
      repeated(
          "class C@(Module):\n  def forward(self, x: Tensor) -> Tensor:\n    return torch.neg(x)\n",
          count) +
          module_source(repeated("x = self.m@.forward(x)\n", count) + "return x",
                        repeated("  m@ : __torch__.C@\n", count)),
      children);
}

std::string with_tensors(int count) {
  std::string names;
  for (int i = 0; i < count; ++i) names += pickled_text(concat("w", i)) + "N";
  Module module = must(load_bytes(archive_of(
      module_source(
          repeated("x = torch.add(x, unchecked_cast(Tensor, self.w@))\n", count) + "return x",
          repeated("  w@ : Optional[Tensor]\n", count)),
      names)));
  std::vector<Value>& slots = module.object().as_object()->slots;
  for (Value& slot : slots) slot = floats({1, 2}, {2});
  std::ostringstream saved;
  EXPECT_TRUE(succeeds(module.save(saved)));
  return saved.str();
}

struct Cost {
  double milliseconds = INFINITY;
  int64_t bytes = 0;
};

// To load, call until it is planned, clone and save.
Cost cost_of(const std::string& bytes) {
  Cost cost;
  for (int attempt = 0; attempt < sized(2, 3); ++attempt) {
    const int64_t before = heap_use().live_bytes;
    const std::clock_t start = std::clock();
    const Module module = must(load_bytes(bytes));
    for (int i = 0; i < 3; ++i) must(module.forward({floats({1, 2}, {2})}));
    std::ostringstream saved;
    EXPECT_TRUE(succeeds(must(module.clone()).save(saved)));
    const double milliseconds = 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    cost = {std::min(cost.milliseconds, milliseconds), heap_use().peak_bytes - before};
  }
  return cost;
}

TEST(EnduranceTest, TimeAndMemoryGrowLinearly) {
  const std::pair<const char*, std::string (*)(int)> kinds[] = {{"lines", with_lines},
                                                                {"methods", with_methods},
                                                                {"modules", with_modules},
                                                                {"tensors", with_tensors}};
  const int usual = sized(400, 2000);
  for (const auto& [what, make] : kinds) {
    const Cost small = cost_of(make(usual));
    const Cost large = cost_of(make(10 * usual));
    std::printf("%d and %d %s: %.0f and %.0f ms, %.1f and %.1f MB\n", usual, 10 * usual, what,
                small.milliseconds, large.milliseconds, small.bytes / 1e6, large.bytes / 1e6);
    // Quadratic growth would give 100. Caches and vectors that double allow somewhat more than 10.
    EXPECT_LT(large.milliseconds, 40 * small.milliseconds) << what;
    EXPECT_LT(large.bytes, 20 * small.bytes) << what;
  }
}

}  // namespace
}  // namespace sconce::test
