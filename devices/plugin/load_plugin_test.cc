#include "sconce/devices/plugin/load_plugin.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "sconce/devices/plugin/minimal_plugin.h"
#include "sconce/devices/plugin/sconce_plugin.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/registry.h"

namespace sconce {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int64_t kFooBytes = 4096;

void expect_error(const absl::Status& status, StatusCode code, const std::string& words) {
  EXPECT_EQ(status.code(), code) << status;
  EXPECT_THAT(std::string(status.message()), HasSubstr(words));
}

Device device(std::string_view name) { return *Device::parse(name); }

TEST(LoadPluginTest, RefusesWhatIsNoPlugin) {
  Dl_info c_library = {};
  ASSERT_NE(dladdr(reinterpret_cast<void*>(&std::abort), &c_library), 0);
  expect_error(load_plugin(c_library.dli_fname), StatusCode::kInvalidArgument,
               "not a Sconce plug-in");
  expect_error(load_plugin("devices/plugin/sconce_plugin.h"), StatusCode::kInvalidArgument,
               "does not open as a shared library");
  expect_error(load_plugin("devices"), StatusCode::kInvalidArgument, "not a file");
  expect_error(load_plugin(""), StatusCode::kInvalidArgument, "empty");
  expect_error(load_plugin("libc.so.6"), StatusCode::kNotFound, "libc.so.6");
}

TEST(RegisterPluginTest, RefusesABadTable) {
  const struct {
    void (*spoil)(SconcePlugin&);
    StatusCode code;
    const char* words;
  } cases[] = {
      {[](SconcePlugin& p) { p.major_version = 2; }, StatusCode::kFailedPrecondition,
       "version 2.0"},
      {[](SconcePlugin& p) { p.struct_size = 0; }, StatusCode::kInvalidArgument, "struct_size"},
      {[](SconcePlugin& p) { p.release = nullptr; }, StatusCode::kInvalidArgument, "release"},
      {[](SconcePlugin& p) { p.name = "gpu2"; }, StatusCode::kInvalidArgument, "gpu2"},
      {[](SconcePlugin& p) { p.name = "cpu"; }, StatusCode::kAlreadyExists, "cpu"},
      {[](SconcePlugin& p) { p.supports = [](const SconceOperation*) { return true; }; },
       StatusCode::kInvalidArgument, "both supports and run"},
      {[](SconcePlugin& p) { p.start = [](int32_t* count, SconceError*) { return *count = 0; }; },
       StatusCode::kInvalidArgument, "0 devices"},
      {[](SconcePlugin& p) {
         p.start = [](int32_t*, SconceError* error) -> SconceCode {
           std::snprintf(error->message, sizeof(error->message), "no driver");
           return SCONCE_UNAVAILABLE;
         };
       },
       StatusCode::kUnavailable, "no driver"},
  };
  for (const auto& [spoil, code, words] : cases) {
    SconcePlugin& plugin = minimal_plugin("bad");
    spoil(plugin);
    expect_error(register_plugin(plugin), code, words);
    EXPECT_EQ(find_backend(device("bad")), nullptr);
  }
}

TEST(RegisterPluginTest, ReadsNoFurtherThanTheTablesSize) {
  SconcePlugin& plugin = minimal_plugin("older");
  plugin.struct_size = offsetof(SconcePlugin, start);
  plugin.start = [](int32_t*, SconceError*) -> SconceCode { return SCONCE_FAILED; };
  EXPECT_EQ(register_plugin(plugin), absl::OkStatus());
}

TEST(RegisterPluginTest, CanStandForPrivateUseOne) {
  SconcePlugin& plugin = minimal_plugin("npu");
  plugin.is_privateuseone = 1;
  ASSERT_EQ(register_plugin(plugin), absl::OkStatus());
  EXPECT_EQ(*resolve_device(device("privateuseone")), device("npu:0"));
}

TEST(RegisterPluginTest, ANullBlockIsAnError) {
  SconcePlugin& plugin = minimal_plugin("hollow");
  plugin.allocate = [](int32_t, size_t, void**, SconceError*) -> SconceCode { return SCONCE_OK; };
  ASSERT_EQ(register_plugin(plugin), absl::OkStatus());
  Context context;
  expect_error(prim::full(context, {2}, 1, DType::kFloat32, device("hollow")).status(),
               StatusCode::kResourceExhausted, "hollow");
}

class FooTest : public ::testing::Test {
 protected:
  void SetUp() override {
    setenv("SCONCE_FOO_MEMORY", std::to_string(kFooBytes).c_str(), 1);
    ASSERT_EQ(load_plugin("examples/foo_device/libsconce_foo.so"), absl::OkStatus());
  }

  absl::StatusOr<Tensor> bytes_on(std::string_view name, int64_t count) {
    return prim::empty(context, {count}, DType::kUInt8, device(name));
  }

  Context context;
};

TEST_F(FooTest, HasTwoSeparateIndices) {
  EXPECT_EQ(*resolve_device(device("foo")), device("foo:0"));
  expect_error(resolve_device(device("foo:2")).status(), StatusCode::kNotFound, "foo:0, foo:1");
  const Tensor first = *prim::full(context, {2}, 3, DType::kFloat32, device("foo:0"));
  const Tensor second = *prim::to_device(context, first, device("foo:1"));
  EXPECT_THAT(*second.to_vector<float>(), ElementsAre(3, 3));
  EXPECT_EQ(second.raw_data(), nullptr);
  expect_error(prim::evaluate(context, prim::Expr(first) + second).status(),
               StatusCode::kInvalidArgument, "foo:0 and foo:1");
}

TEST_F(FooTest, RunningOutOfMemoryLeaksNothing) {
  {
    const Tensor most = *bytes_on("foo:1", kFooBytes - 8);
    expect_error(prim::clone(context, most).status(), StatusCode::kResourceExhausted, "foo:1");
    EXPECT_TRUE(bytes_on("foo:0", kFooBytes).ok());
  }
  EXPECT_TRUE(bytes_on("foo:1", kFooBytes).ok());
}

TEST_F(FooTest, CountsWhatItDeclinesAndStrictModeRefusesThat) {
  const Tensor x = *prim::full(context, {3}, 2, DType::kFloat32, device("foo:1"));
  const Tensor y = *prim::evaluate(context, prim::Expr(x) * x);
  EXPECT_EQ(context.host_fallbacks, 0);
  EXPECT_THAT(*prim::reduce(context, prim::Reduce::kSum, y)->to_vector<float>(), ElementsAre(12));
  const Tensor wide = *prim::to_dtype(context, x, DType::kFloat64);
  EXPECT_EQ(context.host_fallbacks, 2);

  context.forbids_host_fallback = true;
  wide.storage()->set_label("head.weight");
  EXPECT_TRUE(prim::evaluate(context, prim::Expr(x) * x).ok());
  expect_error(prim::reduce(context, prim::Reduce::kSum, y).status(), StatusCode::kUnimplemented,
               "foo:1 does not compute reduce");
  expect_error(prim::evaluate(context, prim::Expr(wide) * 2).status(), StatusCode::kUnimplemented,
               "head.weight (float64");
}

}  // namespace
}  // namespace sconce
