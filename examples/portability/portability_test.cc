// Recorded cases inside a GoogleTest suite of one's own.
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/verify/matchers.h"

namespace {

using sconce::verify::IsCloseTo;
using sconce::verify::PassesOn;

class CaseTest : public testing::TestWithParam<std::string> {
 protected:
  static void SetUpTestSuite() {
    ASSERT_EQ(sconce::load_plugin("examples/foo_device/libsconce_foo.so"), absl::OkStatus());
  }
};

TEST_P(CaseTest, PassesOnTheCpu) { EXPECT_THAT(GetParam(), PassesOn("cpu")); }

TEST_P(CaseTest, PassesOnFoo) { EXPECT_THAT(GetParam(), PassesOn("foo:1")); }

INSTANTIATE_TEST_SUITE_P(Recorded, CaseTest,
                         testing::ValuesIn(sconce::verify::cases_in("examples/portability/cases")),
                         sconce::verify::CaseName());

TEST(PolicyTest, GivesTheRecordedAnswer) {
  const std::string folder = "examples/portability/cases/policy/";
  const absl::StatusOr<sconce::Module> policy = sconce::jit_load(folder + "model.pt");
  const absl::StatusOr<sconce::Value> inputs = sconce::load(folder + "1.inputs.pt");
  ASSERT_TRUE(policy.ok() && inputs.ok());
  EXPECT_THAT(policy->forward({inputs->items()[0]}),
              IsCloseTo(sconce::load(folder + "1.answer.pt")));
}

}  // namespace
