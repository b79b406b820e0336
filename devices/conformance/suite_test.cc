#include "sconce/devices/conformance/suite.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/registry.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce {
namespace {

using Outcome = CheckResult::Outcome;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

struct Summary {
  std::vector<std::string> failures;
  std::set<std::string> native;  // What comes before the colon in a check's name.
  std::set<std::string> staged;
};

Summary check(std::string_view device) {
  Summary summary;
  for (const auto& [name, outcome, reason] : check_backend(*Device::parse(device))) {
    const std::string subject = name.substr(0, name.find(':'));
    if (outcome == Outcome::kFailed) summary.failures.push_back(name + ": " + reason);
    if (outcome == Outcome::kPassed) summary.native.insert(subject);
    if (outcome == Outcome::kPassedStaged) summary.staged.insert(subject);
  }
  return summary;
}

void expect_no_failures(const Summary& summary) {
  for (const std::string& failure : summary.failures) ADD_FAILURE() << failure;
}

TEST(ConformanceTest, CpuAndMetaRunEveryPrimitive) {
  for (const char* device : {"cpu", "meta"}) {
    SCOPED_TRACE(device);
    const Summary summary = check(device);
    expect_no_failures(summary);
    EXPECT_THAT(summary.staged, IsEmpty());
    for (int i = 0; i <= static_cast<int>(Primitive::kHostRoutine); ++i) {
      EXPECT_THAT(summary.native, Contains(to_string(static_cast<Primitive>(i))));
    }
  }
}

TEST(ConformanceTest, MemoryAloneIsEnough) {
  const test::OpaqueBackend& backend = test::OpaqueBackend::install("opaque", 2);
  const Summary summary = check("opaque:1");
  expect_no_failures(summary);
  EXPECT_EQ(summary.native, std::set<std::string>{"memory"});
  EXPECT_EQ(backend.counters().bytes_in_use, 0);
}

TEST(ConformanceTest, TheExamplePluginPasses) {
  ASSERT_EQ(load_plugin("examples/foo_device/libsconce_foo.so"), absl::OkStatus());
  const Summary summary = check("foo:1");
  expect_no_failures(summary);
  EXPECT_THAT(summary.native,
              IsSupersetOf({"copy", "fill", "elementwise", "matmul", "convolution"}));
  EXPECT_THAT(summary.staged, IsSupersetOf({"matmul", "reduce", "softmax"}));
}

TEST(ConformanceTest, AnAbsentDeviceFailsOnce) {
  EXPECT_THAT(check("npu").failures, ::testing::ElementsAre(HasSubstr("npu is not present")));
}

enum class Fault { kWrongValue, kOverrun, kLeavesOneOut, kIgnoresStrides, kWrongStatus };

// Fills float32 tensors in host memory, with one mistake.
class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(Fault fault) : fault_(fault) {}

  absl::StatusOr<void*> allocate(int, size_t bytes) override {
    absl::StatusOr<void*> block = host_memory().allocate(0, bytes);
    return block.ok() || fault_ != Fault::kWrongStatus ? block : absl::InternalError("no room");
  }
  void release(int, void* block, size_t bytes) override { host_memory().release(0, block, bytes); }
  absl::Status copy_from_host(int, void* block, size_t at, const void* from, size_t n) override {
    return host_memory().copy_from_host(0, block, at, from, n);
  }
  absl::Status copy_to_host(int, void* block, size_t at, void* to, size_t n) override {
    return host_memory().copy_to_host(0, block, at, to, n);
  }

  // Only the suite's guarded operands have an offset, and so room for an overrun.
  bool supports(const Launch& launch) const override {
    const Tensor& out = launch.outputs[0];
    return launch.as<prim::Fill>() != nullptr && out.dtype() == DType::kFloat32 &&
           out.storage_offset() > 0 && (out.is_contiguous() || fault_ == Fault::kIgnoresStrides);
  }

  absl::Status run(Context&, int, const Launch& launch) override {
    const Tensor& out = launch.outputs[0];
    const double error = fault_ == Fault::kWrongValue ? 1e-3 : 0;
    const int extra = fault_ == Fault::kOverrun ? 1 : fault_ == Fault::kLeavesOneOut ? -1 : 0;
    std::fill_n(static_cast<float*>(out.storage()->handle()) + out.storage_offset(),
                out.numel() + extra, launch.as<prim::Fill>()->value.to_double() + error);
    return absl::OkStatus();
  }

 private:
  Fault fault_;
};

TEST(ConformanceTest, CatchesEachKindOfFault) {
  const struct {
    const char* name;
    Fault fault;
    const char* failure;
  } cases[] = {
      {"inexact", Fault::kWrongValue, "fill: known, float32, contiguous: output 0 differs"},
      {"overrun", Fault::kOverrun, "fill: known, float32, contiguous: it wrote outside"},
      {"lazy_fill", Fault::kLeavesOneOut, "fill: known, float32, contiguous: output 0 differs"},
      {"flat", Fault::kIgnoresStrides, "fill: in place, float32, strided: it wrote outside"},
      {"vague", Fault::kWrongStatus, "memory: running out"},
  };
  for (const auto& [name, fault, failure] : cases) {
    ASSERT_EQ(register_backend(name, std::make_unique<FaultyBackend>(fault)), absl::OkStatus());
    EXPECT_THAT(check(name).failures, Contains(StartsWith(failure))) << name;
  }
}

}  // namespace
}  // namespace sconce
