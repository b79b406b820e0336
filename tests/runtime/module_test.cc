#include <fstream>
#include <sstream>

#include "sconce/runtime/custom_operator.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {
namespace {

using Floats = std::vector<float>;

Module language(const LoadOptions& options = {}) {
  return must(jit_load(fixture("language"), options));
}

TEST(Module, LoadsFromAStreamAndFromMemoryThatThenChanges) {
  std::stringstream stream;
  stream << std::ifstream(fixture("language"), std::ios::binary).rdbuf();
  std::string bytes = stream.str();
  const Module from_stream = must(jit_load(stream));
  const Module from_memory = must(
      jit_load({reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()}, LoadOptions()));
  bytes.assign(bytes.size(), 0);
  const Tensor x = floats({1, 2}, {2});
  EXPECT_EQ(values_of(must(from_memory.run_method("project", {x}))),
            values_of(must(from_stream.run_method("project", {x}))));
  EXPECT_EQ(from_memory.extra_files().at("about.txt"), "hello");
}

TEST(Module, TakesPositionalKeywordAndDefaultArguments) {
  const Module module = language();
  const Tensor x = floats({1}, {1});
  EXPECT_EQ(values_of(must(module.forward({x}))), Floats{2});
  EXPECT_EQ(values_of(must(module.forward({x, 5}))), Floats{5});
  EXPECT_EQ(values_of(must(module.forward({x}, {{"shift", 1}}))), Floats{3});
}

TEST(Module, AWrongArgumentComesWithTheSignature) {
  const Module module = language();
  const std::string signature = must(module.signature("forward"));
  EXPECT_EQ(signature,
            "forward(x: Tensor, times: int = 2, shift: Optional[float] = None) -> Tensor");
  const Tensor x = floats({1}, {1});
  EXPECT_TRUE(fails_with(module.forward({}).status(), {"'x' is missing", signature}));
  EXPECT_TRUE(fails_with(module.forward({x, 1.5}).status(), {"'times'", signature}));
  EXPECT_TRUE(fails_with(module.forward({x, 1, 1, 1}).status(), {"at most 3", signature}));
  EXPECT_TRUE(fails_with(module.forward({x}, {{"speed", 1}}).status(), {"'speed'"}));
  EXPECT_TRUE(fails_with(module.run_method("absent").status(), {"'absent'", "count"}));
}

TEST(Module, ErrorsCarryTheSourceLineAndTheModulePath) {
  const Module module = language();
  EXPECT_TRUE(
      fails_with(module.run_method("project", {floats({1, 2, 3}, {3})}).status(),
                 {"aten::linear", "Linear.forward of inner", "code/__torch__", "torch.linear("}));
  const absl::Status raised = module.run_method("refuse", {-1}).status();
  EXPECT_TRUE(absl::IsAborted(raised));
  EXPECT_TRUE(fails_with(raised, {"ValueError", "n must not be negative"}));
  EXPECT_EQ(must(module.run_method("refuse", {1})).as_int(), 1);
}

TEST(Module, AttributesAreTyped) {
  Module module = language();
  EXPECT_TRUE(succeeds(module.set_attribute("gain", 3)));
  EXPECT_EQ(values_of(must(module.forward({floats({1}, {1})}))), Floats{6});
  EXPECT_TRUE(fails_with(module.set_attribute("gain", "loud"), {"'gain'", "float"}));
  EXPECT_EQ(must(module.attribute("inner.in_features")).as_int(), 2);
  EXPECT_TRUE(must(module.submodule("inner")).is_training());
  module.eval();
  EXPECT_FALSE(must(module.submodule("inner")).is_training());
}

TEST(Module, ACloneSharesWeightsAndSeparatesState) {
  const Module module = language();
  EXPECT_TRUE(must(module.changes_state("count")));
  EXPECT_FALSE(must(module.changes_state("forward")));
  EXPECT_EQ(to_string(must(module.run_method("count", {2}))), "(1, 2.)");
  const Module clone = must(module.clone());
  EXPECT_EQ(to_string(must(clone.run_method("count", {3}))), "(2, 5.)");
  EXPECT_EQ(to_string(must(module.run_method("count", {1}))), "(2, 3.)");
  EXPECT_EQ(clone.named_parameters()[0].second.storage(),
            module.named_parameters()[0].second.storage());
}

TEST(Module, PrintsAndWarningsGoToTheirSinks) {
  std::vector<std::string> lines;
  LoadOptions options;
  options.on_print =
      options.on_warning = [&lines](std::string_view line) { lines.emplace_back(line); };
  const Module module = language(options);
  for (int i = 0; i < 4; ++i) must(module.run_method("talk", {7}));
  EXPECT_EQ(lines, (std::vector<std::string>{"n is 7", "careful", "n is 7", "n is 7", "n is 7"}));
}

TEST(Module, ASeedRepeatsRandomNumbers) {
  Module module = language();
  module.seed(1);
  const Floats first = values_of(must(module.run_method("noise")));
  for (int i = 0; i < 4; ++i) EXPECT_NE(values_of(must(module.run_method("noise"))), first);
  module.seed(1);
  EXPECT_EQ(values_of(must(module.run_method("noise"))), first);
}

TEST(Module, AMissingOperatorFailsOnlyWhenReachedAndCanBeSupplied) {
  const Tensor x = floats({2}, {1});
  EXPECT_EQ(values_of(must(language().run_method("custom", {x, false}))), Floats{2});
  EXPECT_TRUE(fails_with(language().run_method("custom", {x, true}).status(),
                         {"tests::scale", "register_operator"}));

  const auto scale = [](absl::Span<const Value> arguments) -> absl::StatusOr<Value> {
    return floats({values_of(arguments[0])[0] * static_cast<float>(arguments[1].as_float())}, {1});
  };
  ASSERT_TRUE(succeeds(register_operator("tests::scale(Tensor x, float by) -> Tensor", scale)));
  EXPECT_EQ(values_of(must(language().run_method("custom", {x, true}))), Floats{6});
  EXPECT_TRUE(absl::IsAlreadyExists(
      register_operator("tests::scale(Tensor x, float by) -> Tensor", scale)));
  EXPECT_FALSE(register_operator("tests::broken(Tensor", scale).ok());
}

TEST(Limits, ADeadlineOrCancellationEndsAnEndlessLoop) {
  const Module timed = language({.timeout = std::chrono::milliseconds(300)});
  EXPECT_TRUE(absl::IsDeadlineExceeded(timed.run_method("spin", {1}).status()));
  EXPECT_EQ(must(timed.run_method("spin", {0})).as_int(), 0);

  int polls = 0;
  const Module cancellable = language({.should_stop = [&polls] { return ++polls > 1000; }});
  EXPECT_TRUE(absl::IsCancelled(cancellable.run_method("spin", {1}).status()));
  EXPECT_TRUE(
      absl::IsCancelled(jit_load(fixture("xor"), {.should_stop = [] { return true; }}).status()));
}

TEST(Limits, AMemoryBudgetCoversWeightsTensorsAndContainers) {
  EXPECT_TRUE(fails_with(jit_load(fixture("xor"), {.max_memory = 100}).status(), {"max_memory"}));
  const Module module = language({.max_memory = 1 << 20});
  for (int i = 0; i < 5; ++i) {
    EXPECT_TRUE(fails_with(module.run_method("hoard", {3, 100000}).status(), {"max_memory"}));
    EXPECT_EQ(must(module.run_method("hoard", {2, 100000})).as_int(), 2);
  }
  EXPECT_TRUE(fails_with(module.run_method("hoard", {INT64_MAX, 0}).status(), {"max_memory"}));
  EXPECT_TRUE(fails_with(
      language({.max_container_bytes = 1 << 20}).run_method("hoard", {INT64_MAX, 0}).status(),
      {"max_container_bytes"}));
  EXPECT_TRUE(
      absl::IsResourceExhausted(language().run_method("hoard", {1, int64_t{1} << 45}).status()));
}

TEST(Limits, EachIsNamedWhenItIsPassed) {
  EXPECT_TRUE(fails_with(
      language({.max_call_depth = 1}).run_method("project", {floats({1, 2}, {2})}).status(),
      {"max_call_depth"}));
  EXPECT_TRUE(absl::IsResourceExhausted(
      jit_load(fixture("xor"), {.file_limits = {.max_records = 3}}).status()));
}

TEST(OperatorTable, EverySchemaParsesAndEveryAliasLeadsSomewhere) {
  const internal::OperatorTable& table = internal::OperatorTable::instance();
  for (const ops::OpDef* definition : table.definitions()) {
    if (definition->alias_of == nullptr) {
      EXPECT_TRUE(succeeds(ir::parse_schema(definition->schema).status())) << definition->schema;
    } else {
      EXPECT_FALSE(table.overloads(definition->alias_of, 0).empty()) << definition->schema;
    }
  }
}

}  // namespace
}  // namespace sconce::test
