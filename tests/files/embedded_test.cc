// Links the readers without //archive/model_json, as //runtime:embedded does.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sconce/archive/read.h"

namespace sconce::test {
namespace {

class NoOperators final : public ir::SchemaTable {
  std::vector<const ir::Schema*> overloads(std::string_view, int) const override { return {}; }
};

absl::Status read(const std::string& name) {
  return archive::read_program(*open_file("tests/files/fixtures/" + name), NoOperators()).status();
}

TEST(EmbeddedTest, RefusesOnlyModelJsonAndSaysWhatToDo) {
  EXPECT_EQ(read("1.3/layers.pt"), absl::OkStatus());
  const absl::Status status = read("1.2/layers.pt");
  EXPECT_TRUE(absl::IsUnimplemented(status));
  EXPECT_THAT(std::string(status.message()), ::testing::HasSubstr("sconce convert"));
}

}  // namespace
}  // namespace sconce::test
