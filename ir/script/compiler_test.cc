#include <algorithm>

#include "gtest/gtest.h"
#include "sconce/devices/status.h"
#include "sconce/ir/graph.h"
#include "sconce/ir/script/compiler.h"

namespace sconce::ir {
namespace {

class TwoAdds final : public SchemaTable {
 public:
  std::vector<const Schema*> overloads(std::string_view name, int file_version) const override {
    if (name != "aten::add") return {};
    return {&tensors_, &ints_};
  }

 private:
  const Schema tensors_ =
      *parse_schema("aten::add.Tensor(Tensor a, Tensor b, int alpha=1) -> Tensor");
  const Schema ints_ = *parse_schema("aten::add.int(int a, int b) -> int");
};

absl::StatusOr<std::shared_ptr<const Code>> compile(std::string_view body,
                                                    uint64_t max_size = 1 << 20) {
  static const TwoAdds schemas;
  const std::string source = concat(
      "class M(Module):\n  __parameters__ = []\n  count : int\n"
      "  def forward(self: __torch__.M, x: Tensor, flag: bool) -> Any:\n",
      body);
  Compiler compiler({{"__torch__.py", source}}, schemas, 10, max_size);
  SCONCE_RETURN_IF_ERROR(compiler.parse_type("__torch__.M").status());
  return compiler.compile({});
}

std::vector<const Node*> nodes_of(const Code& code, NodeKind kind) {
  std::vector<const Node*> nodes;
  for_each_node(code.functions.at(0).body, [&](const Node& node) {
    if (node.kind == kind) nodes.push_back(&node);
  });
  return nodes;
}

TEST(Compiler, ChoosesOverloadsByTypeAndFillsInDefaults) {
  const auto code =
      compile("    a = torch.add(x, x)\n    return (a, torch.add(self.count, 1))\n").value();
  const std::vector<const Node*> calls = nodes_of(*code, NodeKind::kOperator);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0]->schema->overload, "Tensor");
  EXPECT_EQ(calls[0]->inputs.size(), 3);
  EXPECT_EQ(calls[1]->schema->overload, "int");
  EXPECT_EQ(calls[1]->line, 6);
}

TEST(Compiler, ABranchGivesWhatItAssigns) {
  const auto code =
      compile("    if flag:\n      y = torch.add(x, x)\n    else:\n      y = x\n    return y\n")
          .value();
  const std::vector<const Node*> branches = nodes_of(*code, NodeKind::kIf);
  ASSERT_EQ(branches.size(), 1);
  EXPECT_EQ(branches[0]->outputs.size(), 1);
}

TEST(Compiler, AnUnknownOperatorFailsOnlyWhenReached) {
  const auto code = compile("    return torch.frobnicate(x)\n").value();
  ASSERT_EQ(code->unsupported.size(), 1);
  EXPECT_EQ(code->unsupported[0].what, "aten::frobnicate");
  EXPECT_EQ(nodes_of(*code, NodeKind::kTrap).size(), 1);
}

TEST(Compiler, ASyntaxErrorNamesItsLine) {
  const absl::Status status = compile("    return x +* x\n").status();
  EXPECT_NE(status.message().find("__torch__.py:5"), std::string::npos) << status;
}

TEST(Compiler, RefusesCodePastItsLimit) {
  std::string body;
  for (int i = 0; i < 1000; ++i) body += "    x = torch.add(x, x)\n";
  EXPECT_EQ(compile(body + "    return x\n", 100).status().code(),
            absl::StatusCode::kResourceExhausted);
}

}  // namespace

}  // namespace sconce::ir
