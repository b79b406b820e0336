#include <climits>

#include "gtest/gtest.h"
#include "sconce/ir/script/definitions.h"
#include "sconce/ir/script/function_lowering.h"
#include "sconce/runtime/ops/scripted/library.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce::ops {
namespace {

TEST(ScriptedOperators, EachCompilesAndCallsOnlyWhatExists) {
  ir::Definitions definitions({}, internal::OperatorTable::instance(), INT_MAX, UINT32_MAX);
  for (const auto& [name, scripted] : scripted_operators()) {
    const absl::StatusOr<int> function = definitions.scripted_operator(name);
    EXPECT_TRUE(function.ok()) << name << ": " << function.status();
  }
  ASSERT_GT(definitions.functions().size(), 200);
  for (int i = 0; i < std::ssize(definitions.functions()); ++i) {
    const std::string name = definitions.functions()[i].function.schema.name;
    std::vector<ir::Unsupported> unsupported;
    EXPECT_EQ(ir::lower_function(definitions, i, unsupported), absl::OkStatus()) << name;
    for (const ir::Unsupported& each : unsupported) ADD_FAILURE() << name << " calls " << each.what;
  }
}

}  // namespace

}  // namespace sconce::ops
