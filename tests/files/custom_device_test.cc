// One small model on the example plug-in, on a device with only memory, and on meta.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kXor = "tests/files/fixtures/archives/xor.pt";

absl::StatusOr<Value> truth_table(const Module& module) {
  Context context;
  const Tensor rows = *Tensor::from_vector<float>({0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 0}, {4, 3});
  return module.forward({*prim::to_device(context, rows, module.device())});
}

void expect_xor_on(const Module& module, const std::string& device) {
  SCOPED_TRACE(device);
  for (const char* name : {"weight", "bias", "mix"}) {
    EXPECT_EQ(to_string(module.attribute(name)->as_tensor().device()), device) << name;
  }
  const absl::StatusOr<Value> result = truth_table(module);
  ASSERT_EQ(result.status(), absl::OkStatus());
  const Tensor& column = result->as_tensor();
  EXPECT_EQ(to_string(column.device()), device);
  EXPECT_THAT(column.sizes(), ElementsAre(4));
  if (!column.is_meta()) {
    EXPECT_THAT(*column.to_vector<float>(), ElementsAre(0, 1, 1, 0));
  }
}

class CustomDeviceTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(load_plugin("examples/foo_device/libsconce_foo.so"), absl::OkStatus());
  }
};

TEST_F(CustomDeviceTest, XorGoesFromTheCpuToFooAndToMeta) {
  absl::StatusOr<Module> module = jit_load(kXor);
  ASSERT_EQ(module.status(), absl::OkStatus());
  expect_xor_on(*module, "cpu");
  for (const char* device : {"foo:1", "foo:0", "meta"}) {
    ASSERT_EQ(module->to(device), absl::OkStatus());
    expect_xor_on(*module, device);
  }
}

TEST_F(CustomDeviceTest, StrictModeNamesWhatTheDeviceDeclines) {
  LoadOptions options;
  options.devices.device = *Device::parse("foo:1");
  options.strict = true;
  const absl::StatusOr<Module> module = jit_load(kXor, options);
  ASSERT_EQ(module.status(), absl::OkStatus());
  EXPECT_THAT(std::string(truth_table(*module).status().message()),
              HasSubstr("foo:1 does not compute reduce"));
}

TEST_F(CustomDeviceTest, RunningOutOfMemoryLeaksAndChangesNothing) {
  constexpr size_t kWeightBytes = 10 * sizeof(float);
  OpaqueBackend& backend = OpaqueBackend::install("small");
  absl::StatusOr<Module> on_cpu = jit_load(kXor);
  for (size_t capacity = 0; capacity < kWeightBytes; capacity += sizeof(float)) {
    backend.set_capacity(capacity);
    const absl::Status status = jit_load(kXor, "small").status();
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    EXPECT_THAT(std::string(status.message()), HasSubstr("small:0"));
    EXPECT_TRUE(absl::IsResourceExhausted(on_cpu->to("small")));
    EXPECT_EQ(backend.counters().bytes_in_use, 0);
  }
  expect_xor_on(*on_cpu, "cpu");

  backend.set_capacity(1 << 20);
  const int64_t uploads_before = backend.counters().uploads;
  const absl::StatusOr<Module> module = jit_load(kXor, "small");
  EXPECT_EQ(backend.counters().uploads - uploads_before, 3);
  expect_xor_on(*module, "small:0");
}

}  // namespace
}  // namespace sconce::test
