// A clone copies only the tensors that a method can write, and learns which from the schemas.
#include <algorithm>
#include <filesystem>
#include <set>

#include "gtest/gtest.h"
#include "sconce/ir/graph.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/interpreter/profiler.h"
#include "sconce/runtime/load/place.h"
#include "sconce/tests/operators/fixture.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {
namespace {

// Finds the operators that give an older storage, though their schema promises a new one.
class AliasLog final : public internal::Profiler {
 public:
  void begin(const Work& work) override {}
  void end() override {}
  void enter(const ir::Function& function, const ir::Node& node, const ir::Object* self) override {
    open_.emplace_back(&node, Storage::next_serial());
  }

  void leave(absl::Span<const Value> outputs) override {
    const auto [node, first_serial] = open_.back();
    open_.pop_back();
    if (node->kind != ir::NodeKind::kOperator || node->schema->parameters.empty()) return;
    const ir::Schema& schema = *node->schema;
    const ir::Type* first = schema.parameters[0].type.get();
    if (first->kind == ir::TypeKind::kList) first = first->children[0].get();
    if (first->kind != ir::TypeKind::kTensor) return;  // A container gives what it holds.
    const bool is_marked = std::ranges::any_of(schema.parameters, &ir::Parameter::is_aliased);
    for (const Tensor& result : tensors_in(Value::tuple({outputs.begin(), outputs.end()}))) {
      if (result.storage()->serial() < first_serial)
        (is_marked ? marked : unmarked).insert(schema.name);
    }
  }

  std::set<std::string> marked;
  std::set<std::string> unmarked;

 private:
  std::vector<std::pair<const ir::Node*, uint64_t>> open_;
};

TEST(Schemas, MarkEveryResultThatSharesAnArgument) {
  AliasLog log;
  for (const auto& file : std::filesystem::directory_iterator("tests/operators/fixtures")) {
    const auto fixture = Fixture::load(file.path(), {.threads = 1, .plans = false});
    ASSERT_TRUE(fixture.ok()) << fixture.status();
    for (const Value& entry : fixture->cases.items()) {
      const absl::StatusOr<Module>& module = fixture->module_of(entry);
      const absl::StatusOr<Value> inputs = copy_to_device(field(entry, "inputs"), Device::cpu());
      if (!module.ok() || !inputs.ok()) continue;
      internal::run_method(module->program(), module->object(), field(entry, "method").as_string(),
                           {inputs->items().begin(), inputs->items().end()}, {}, &log)
          .IgnoreError();
    }
  }
  EXPECT_GT(log.marked.size(), 100);
  for (const std::string& name : log.unmarked) ADD_FAILURE() << name;
}

}  // namespace

}  // namespace sconce::test
