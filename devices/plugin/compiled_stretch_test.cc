#include <cstring>
#include <set>

#include "gtest/gtest.h"
#include "sconce/devices/plan/planner.h"
#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/devices/plugin/minimal_plugin.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/status.h"

namespace sconce {
namespace {

// A plug-in that can only copy contiguous floats, singly or as a compiled list of copies.
struct Copier {
  struct Move {
    SconceBuffer from;
    SconceBuffer to;
  };

  static inline std::set<SconceOperationKind> offered;
  static inline int single_runs = 0;
  static inline int compiled_runs = 0;
  static inline int alive = 0;

  static SconceCode compile(int32_t, const SconceStretch* stretch, void** compiled, SconceError*) {
    auto* moves = new std::vector<Move>;
    for (int32_t i = 0; i < stretch->operation_count; ++i) {
      const auto& copy = *static_cast<const SconceCopy*>(stretch->operations[i]->arguments);
      moves->push_back({*static_cast<SconceBuffer*>(copy.input->block),
                        *static_cast<SconceBuffer*>(copy.output->block)});
    }
    ++alive;
    *compiled = moves;
    return SCONCE_OK;
  }

  static SconceCode run_compiled(int32_t, void* compiled, void* const* externals, SconceError*) {
    float temporary[4] = {};  // The test's chain needs one at a time.
    const auto block_of = [&](const SconceBuffer& buffer) -> void* {
      if (buffer.role == SCONCE_BUFFER_TEMPORARY) return temporary;
      return buffer.role == SCONCE_BUFFER_CONSTANT ? buffer.block : externals[buffer.external];
    };
    for (const auto& [from, to] : *static_cast<std::vector<Move>*>(compiled))
      std::memmove(block_of(to), block_of(from), to.bytes);
    ++compiled_runs;
    return SCONCE_OK;
  }

  static SconcePlugin& table(const char* name, int32_t minor_version) {
    SconcePlugin& plugin = minimal_plugin(name);
    plugin.minor_version = minor_version;
    if (minor_version == 0) plugin.struct_size = offsetof(SconcePlugin, compile);
    plugin.supports = [](const SconceOperation* operation) {
      offered.insert(operation->kind);
      return operation->kind == SCONCE_COPY;
    };
    plugin.run = [](int32_t, const SconceOperation* operation, SconceError*) -> SconceCode {
      const auto& copy = *static_cast<const SconceCopy*>(operation->arguments);
      std::memcpy(copy.output->block, copy.input->block, copy.input->sizes[0] * sizeof(float));
      ++single_runs;
      return SCONCE_OK;
    };
    plugin.compile = compile;
    plugin.run_compiled = run_compiled;
    plugin.release_compiled = [](int32_t, void* compiled) {
      delete static_cast<std::vector<Move>*>(compiled);
      --alive;
    };
    return plugin;
  }
};

class CompiledStretch : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    ASSERT_EQ(register_plugin(Copier::table("newer", 1)), absl::OkStatus());
    ASSERT_EQ(register_plugin(Copier::table("older", 0)), absl::OkStatus());
  }

  CompiledStretch() {
    Copier::offered.clear();
    Copier::single_runs = Copier::compiled_runs = 0;
    planner->warm_up();
  }

  Tensor on(std::string_view device, const std::vector<float>& values) {
    return prim::to_device(context, *Tensor::from_vector(values, {4}), *Device::parse(device))
        .value();
  }

  void copy_thrice(std::string_view device, const std::vector<float>& values) {
    const Tensor x = on(device, values);
    Tensor y = x;
    EXPECT_EQ(planner->run(context, nullptr,
                           [&] {
                             for (int i = 0; i < 3; ++i) y = prim::clone(context, y).value();
                             return absl::OkStatus();
                           }),
              absl::OkStatus());
    EXPECT_EQ(y.to_vector<float>().value(), values);
  }

  Context context;
  std::shared_ptr<plan::Planner> planner = plan::make_planner(true, nullptr);
};

TEST_F(CompiledStretch, IsKeptRunOnNewBlocksAndReleased) {
  for (const float first : {1.F, 5.F, 9.F, 13.F}) copy_thrice("newer:0", {first, 2, 3, 4});
  EXPECT_EQ(Copier::compiled_runs, 4);
  EXPECT_EQ(Copier::single_runs, 0);
  EXPECT_EQ(Copier::alive, 1);
  planner = nullptr;
  EXPECT_EQ(Copier::alive, 0);
}

TEST_F(CompiledStretch, IsNotAskedOfAnOlderPlugin) {
  copy_thrice("older:0", {1, 2, 3, 4});
  EXPECT_EQ(Copier::compiled_runs, 0);
  EXPECT_GT(Copier::single_runs, 0);
}

TEST_F(CompiledStretch, NewOperationsAreOfferedOnlyToNewerPlugins) {
  for (const std::string_view device : {"older:0", "newer:0"}) {
    const Tensor sum = prim::reduce(context, prim::Reduce::kSum, on(device, {1, 2, 3, 4})).value();
    EXPECT_EQ(sum.to_vector<float>().value(), std::vector<float>{10});
    EXPECT_EQ(Copier::offered.contains(SCONCE_REDUCE), device == "newer:0");
  }
}

}  // namespace

}  // namespace sconce
