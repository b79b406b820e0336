#include <set>

#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/runtime/move_value.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

using Floats = std::vector<float>;

class Devices : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    ASSERT_TRUE(succeeds(load_plugin("examples/foo_device/libsconce_foo.so")));
  }

  static absl::StatusOr<Value> xor_table(const Module& module) {
    return module.forward(
        {must(to_device(floats({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}), module.device()))});
  }

  static void expect_xor_on(const Module& module, Device where) {
    EXPECT_EQ(module.device(), where);
    EXPECT_EQ(module.named_parameters().size(), 4);
    for (const auto& [name, tensor] : module.named_parameters())
      EXPECT_EQ(tensor.device(), where) << name;
    const Value table = must(xor_table(module));
    EXPECT_EQ(table.as_tensor().device(), where);
    EXPECT_EQ(table.as_tensor().sizes(), Ints({4, 1}));
    if (where.is_meta()) return;
    for (int row = 0; row < 4; ++row)
      EXPECT_NEAR(values_of(table)[row], row % 3 == 0 ? 0 : 1, 0.01);
  }
};

TEST_F(Devices, XorGoesFromCpuToFooToMeta) {
  Module module = must(jit_load(fixture("xor")));
  expect_xor_on(module, Device::cpu());
  ASSERT_TRUE(succeeds(module.to("foo:1")));
  expect_xor_on(module, device("foo:1"));
  EXPECT_EQ(module.named_parameters()[0].second.raw_data(), nullptr);
  EXPECT_TRUE(fails_with(module.forward({floats({0, 1}, {1, 2})}).status(), {"foo:1", "cpu"}));
  ASSERT_TRUE(succeeds(module.to("meta")));
  expect_xor_on(module, Device::meta());
  EXPECT_TRUE(fails_with(module.to("cpu"), {"bind_weights"}));
  ASSERT_TRUE(succeeds(module.bind_weights(fixture("xor_weights"), device("foo"))));
  expect_xor_on(module, device("foo:0"));
}

TEST_F(Devices, NamesParseStrictly) {
  for (const char* name : {"cpu", "cuda:0", "xpu:127", "hpu", "privateuseone:3", "my_npu"}) {
    EXPECT_EQ(to_string(device(name)), name);
  }
  for (const char* name :
       {"", "cuda:", "cuda:01", "cuda:-1", "cuda:128", "cuda: 0", ":0", "cuda:0:1", "cu da"}) {
    EXPECT_FALSE(Device::parse(name).ok()) << name;
  }
}

TEST_F(Devices, AnAbsentDeviceIsNamedWithThosePresent) {
  EXPECT_TRUE(
      fails_with(jit_load(fixture("on_gpu")).status(), {"cuda:0", "cpu", "foo:1", "--device"}));
  EXPECT_TRUE(fails_with(jit_load(fixture("xor"), "foo:2").status(), {"foo:2"}));
}

TEST_F(Devices, EveryKindOfPlacementMoves) {
  for (const Device target : {Device::cpu(), device("foo:1")}) {
    const Module module = must(jit_load(fixture("on_gpu"), target));
    const Value x = must(to_device(floats({1, 1, 1}, {3}), target));
    EXPECT_EQ(values_of(must(module.forward({x}))), (Floats{12, 13, 14}));
    EXPECT_EQ(must(module.attribute("home")).as_device(), target);
    EXPECT_EQ(must(module.run_method("move", {x, "cuda:7"})).as_tensor().device(), target);
    EXPECT_EQ(must(module.attribute("tail")).as_tensor().storage(),
              must(module.attribute("weight")).as_tensor().storage());
  }
}

TEST_F(Devices, TheReportListsRewritesAndDeviceTests) {
  const Module module = must(jit_load(fixture("on_gpu"), "foo"));
  std::set<std::string> kinds;
  for (const auto& [from, to] : module.remap_report().rewrites) {
    kinds.insert(to_string(from.kind));
    EXPECT_EQ(to, device("foo:0"));
  }
  EXPECT_EQ(kinds, (std::set<std::string>{"parameter", "buffer", "tensor attribute", "device value",
                                          "device literal", "move", "factory"}));
  ASSERT_EQ(module.remap_report().device_tests.size(), 1);
  EXPECT_NE(module.remap_report().device_tests[0].find("is_fast"), std::string::npos);
}

TEST_F(Devices, ACallbackComesBeforeAMapAndAMapBeforeADevice) {
  LoadOptions options;
  options.devices.device = Device::cpu();
  options.devices.map = {{device("cuda:1"), device("foo:1")}};
  options.devices.choose = [](const Placement& placement) {
    return placement.where == "extras[0]" ? std::optional(device("foo:0")) : std::nullopt;
  };
  const Module module = must(jit_load(fixture("on_gpu"), options));
  EXPECT_EQ(must(module.attribute("weight")).as_tensor().device(), Device::cpu());
  EXPECT_EQ(must(module.attribute("home")).as_device(), device("foo:1"));
  EXPECT_EQ(must(module.attribute("extras")).items()[0].as_tensor().device(), device("foo:0"));
}

TEST_F(Devices, CodeCanBeLeftAlone) {
  LoadOptions options;
  options.devices = {.device = Device::cpu(), .rewrites_code = false};
  const Module module = must(jit_load(fixture("on_gpu"), options));
  EXPECT_TRUE(fails_with(module.forward({floats({1, 1, 1}, {3})}).status(), {"cuda"}));
}

TEST_F(Devices, ASharedStorageIsCopiedOnce) {
  const OpaqueBackend& backend = OpaqueBackend::install("counted");
  const Module module = must(jit_load(fixture("on_gpu"), "counted"));
  EXPECT_EQ(backend.counters().uploads, 2);
  EXPECT_EQ(backend.counters().bytes_in_use, 4 * sizeof(float));
}

TEST_F(Devices, ASkeletonRunsOnceItsWeightsAreBound) {
  Module module = must(jit_load(fixture("xor_skeleton"), "foo:1"));
  EXPECT_EQ(module.unbound_weights(),
            (std::vector<std::string>{"0.weight", "0.bias", "2.weight", "2.bias"}));
  EXPECT_TRUE(fails_with(xor_table(module).status(), {"0.", "meta"}));

  const Named<Tensor> weights = must(jit_load(fixture("xor"))).named_parameters();
  Named<Tensor> wrong(weights.begin(), weights.end() - 1);
  EXPECT_TRUE(fails_with(module.bind_weights(wrong), {"missing", "2.bias"}));
  wrong.emplace_back("2.bias", floats({1, 2}, {2}));
  EXPECT_TRUE(fails_with(module.bind_weights(wrong), {"2.bias", "[1]"}));
  wrong.back().first = "stray";
  EXPECT_TRUE(fails_with(module.bind_weights(wrong), {"unexpected", "stray"}));
  EXPECT_EQ(module.unbound_weights().size(), 4);

  ASSERT_TRUE(succeeds(module.bind_weights(weights)));
  expect_xor_on(module, device("foo:1"));
}

TEST_F(Devices, MetaReadsNoWeights) {
  class CountingSource final : public ByteSource {
   public:
    uint64_t size() const override { return file_->size(); }
    std::string name() const override { return file_->name(); }
    absl::Status read(uint64_t offset, void* to, size_t bytes) const override {
      bytes_read += bytes;
      return file_->read(offset, to, bytes);
    }
    mutable std::atomic<size_t> bytes_read = 0;

   private:
    const std::shared_ptr<const ByteSource> file_ = must(open_file(fixture("xor")));
  };
  const auto bytes_read_for = [](Device target) {
    const auto source = std::make_shared<const CountingSource>();
    must(jit_load(std::shared_ptr<const ByteSource>(source), target));
    return source->bytes_read.load();
  };
  constexpr size_t kWeightBytes = (16 + 8 + 8 + 1) * sizeof(float);
  EXPECT_LE(bytes_read_for(Device::meta()) + kWeightBytes, bytes_read_for(Device::cpu()));
}

TEST_F(Devices, MetaNamesTheOperatorThatNeedsData) {
  const Module module = must(jit_load(fixture("language"), "meta"));
  EXPECT_TRUE(fails_with(module.run_method("count", {1}).status(), {"aten::Float", "meta"}));
}

}  // namespace
}  // namespace sconce::test
