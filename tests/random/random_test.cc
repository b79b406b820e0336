#include <filesystem>

#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/tests/runtime/planning.h"

namespace sconce::test {
namespace {

void check_on(std::string_view name) {
  int calls = 0;
  int in_stretches = 0;
  int replayed = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/random/fixtures")) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".pt") continue;
    const Module module = must(jit_load(path.string(), name));
    const Value both = must(load(path.replace_extension(".calls").string()));
    for (size_t i = 0; i < both.items()[0].items().size(); ++i) {
      const Value placed = must(to_device(both.items()[0].items()[i], device(name)));
      const absl::Span<const Value> arguments = placed.items();
      StepCounter steps;
      const Value got =
          must(internal::run_method(module.program(), module.object(), "forward",
                                    {arguments.begin(), arguments.end()}, {}, &steps));
      EXPECT_TRUE(succeeds(compare_values(got, both.items()[1].items()[i], {.tolerance = 5e-4})))
          << path << ", call " << i + 1;
      ++calls;
      in_stretches += steps.stretches > 0 ? 1 : 0;
      replayed += steps.interpreted == 0 ? 1 : 0;
    }
  }
  EXPECT_GT(calls, 400);
  EXPECT_GT(in_stretches + replayed, calls / 4);
  EXPECT_GT(in_stretches, calls / 10);
}

TEST(RandomModules, GivePyTorchsResultsThroughPlans) { check_on("cpu"); }

// There even the smallest launches join a stretch.
TEST(RandomModules, DoSoOnAPlugin) {
  ASSERT_TRUE(succeeds(load_plugin("examples/foo_device/libsconce_foo.so")));
  check_on("foo:0");
}

}  // namespace

}  // namespace sconce::test
