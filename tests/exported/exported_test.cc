// torch.export's programs. generate.py writes the fixtures.
#include <filesystem>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "sconce/archive/io/json.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/runtime/saving/convert.h"
#include "sconce/tests/robustness/archives.h"
#include "sconce/tests/robustness/helpers.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

constexpr std::string_view kFixtures = "tests/exported/fixtures/";

// Each without its suffix.
std::vector<std::string> programs() {
  std::vector<std::string> stems;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kFixtures)) {
    if (entry.path().extension() == ".pt2")
      stems.push_back(std::filesystem::path(entry).replace_extension());
  }
  EXPECT_GT(stems.size(), 30);
  return stems;
}

Module newest(std::string_view name) {
  return must(jit_load(concat(kFixtures, "2.10/", name, ".pt2")));
}

void expect_answers(const std::string& stem, const Module& module) {
  SCOPED_TRACE(stem);
  const Value calls = must(load(stem + ".calls.pt", module.device()));
  const Value answers = must(load(stem + ".calls.pt"));
  for (size_t i = 0; i < calls.items().size(); ++i) {
    const absl::Span<const Value> call = calls.items()[i].items();
    KeywordArguments keywords;
    for (const auto& [name, value] : call[1].entries())
      keywords.emplace_back(name.as_string(), value);
    const absl::StatusOr<Value> result =
        module.forward({call[0].items().begin(), call[0].items().end()}, keywords);
    if (const Value& words = archive::member(call[2], "error"); words.is_list()) {
      for (const Value& word : words.items())
        EXPECT_TRUE(fails_with(result.status(), {word.as_string()}));
    } else {
      EXPECT_TRUE(succeeds(result.ok() ? compare_values(*result, answers.items()[i].items()[2])
                                       : result.status()));
    }
  }
}

TEST(ExportedTest, EachReleaseGivesPyTorchsAnswersAndRefusals) {
  for (const std::string& stem : programs()) {
    const absl::StatusOr<Module> module = jit_load(stem + ".pt2");
    ASSERT_TRUE(succeeds(module.status()));
    EXPECT_EQ(module->extra_files().at("note.txt"), "kept");
    // Later rounds run as plans.
    for (int round = must(module->changes_state("forward")) ? 3 : 0; round < 4; ++round)
      expect_answers(stem, *module);
  }
}

TEST(ExportedTest, RunsOnAnotherDevice) {
  OpaqueBackend::install("far");
  for (const std::string& stem : programs()) {
    if (!stem.ends_with("mixed"))
      expect_answers(stem, must(jit_load(stem + ".pt2", device("far"))));
  }
}

TEST(ExportedTest, ASavedCopyIsAnOrdinaryArchive) {
  for (const std::string& stem : programs()) {
    std::stringstream copy;
    ASSERT_TRUE(succeeds(must(jit_load(stem + ".pt2")).save(copy)));
    expect_answers(stem, must(jit_load(copy)));
  }
}

TEST(ExportedTest, ASkeletonTakesItsWeightsByTheirOwnNames) {
  const Module whole = newest("layers");
  Named<Tensor> weights = whole.named_parameters();
  EXPECT_EQ(weights.at(0).first, "body.0.weight");
  for (const auto& buffer : whole.named_buffers()) weights.push_back(buffer);
  const std::string stem = concat(kFixtures, "2.10/layers");
  const std::string path = testing::TempDir() + "/skeleton.pt";
  ASSERT_TRUE(succeeds(convert(stem + ".pt2", path, {.devices = {.device = Device::meta()}})));
  Module skeleton = must(jit_load(path));
  ASSERT_TRUE(succeeds(skeleton.bind_weights(weights)));
  expect_answers(stem, skeleton);
}

TEST(ExportedTest, AnErrorNamesTheLineOfPython) {
  const Tensor tokens = must(Tensor::from_vector(std::vector<int64_t>{0, 99, 0}, {1, 3}));
  EXPECT_TRUE(
      fails_with(newest("tied").forward({tokens}).status(), {"from sparse.py:", "F.embedding("}));
}

// A program of one tensor, where `nodes` lead from t0 to `last`.
std::string program_of(std::string_view nodes, std::string_view last, int major_version = 8) {
  constexpr std::string_view kTemplate =
      R"({"schema_version": {"major": MAJOR, "minor": 0}, "graph_module": {
    "graph": {"inputs": [{"as_tensor": {"name": "t0"}}], "outputs": [{"as_tensor": {"name": "LAST"}}],
              "nodes": [NODES], "tensor_values": {"t0": {"sizes": [{"as_int": 1}]}}},
    "signature": {"input_specs": [{"user_input": {}}], "output_specs": [{"user_output": {}}]},
    "module_call_graph": [{"signature": {"out_spec": "[1, {}]", "in_spec":
      "[1, {\"type\": \"t\", \"children_spec\": [{\"type\": \"t\", \"children_spec\": [{}]}, {\"type\": \"t\"}]}]"}}]}})";
  const std::string json = absl::StrReplaceAll(
      to_absl(kTemplate),
      {{"MAJOR", concat(major_version)}, {"LAST", to_absl(last)}, {"NODES", to_absl(nodes)}});
  return zip_of({{"archive_format", "pt2"}, {"models/model.json", json}});
}

std::string chain_of(std::string_view target, int length) {
  std::string nodes = repeated(
      concat(R"({"target": ")", target, R"(", "outputs": [{"as_tensor": {"name": "t#"}}],)",
             R"("inputs": [{"name": "self", "kind": 1, "arg": {"as_tensor": {"name": "t@"}}}]},)"),
      length);
  nodes.pop_back();
  return program_of(nodes, concat("t", length));
}

// It would take minutes if anything were quadratic.
TEST(ExportedTest, AVeryLongGraphLoadsAndMeetsTheLimits) {
  const std::string bytes = chain_of("torch.ops.aten.neg.default", 100001);
  EXPECT_EQ(values_of(must(must(load_bytes(bytes)).forward({floats({2}, {1})})))[0], -2);
  EXPECT_TRUE(fails_with(load_bytes(bytes, {.file_limits = {.max_values = 1000}}).status(),
                         {"max_values"}));
  EXPECT_TRUE(fails_with(load_bytes(bytes, {.max_memory = 32 << 20}).status(), {"max_memory"}));
  EXPECT_TRUE(absl::IsCancelled(load_bytes(bytes, {.should_stop = [] { return true; }}).status()));
}

TEST(ExportedTest, WhatCannotRunIsRefusedByName) {
  EXPECT_TRUE(
      fails_with(load_bytes(program_of("", "t0", 9)).status(), {"schema version 9", "Update"}));
  EXPECT_TRUE(fails_with(load_bytes(program_of("", "t7")).status(), {"nothing defines t7"}));
  EXPECT_TRUE(fails_with(
      load_bytes(zip_of({{"archive_format", "pt2"}, {"data/aotinductor/model/a.so", ""}})).status(),
      {"AOTInductor"}));
  EXPECT_TRUE(fails_with(load_bytes(zip_of({{"archive_format", "pt2"}})).status(), {"no program"}));
  EXPECT_TRUE(fails_with(load_bytes(chain_of("torch.ops.aten.neg(1);print.default", 1)).status(),
                         {"not the name of an operator"}));
  const Module lacking = must(load_bytes(chain_of("torch.ops.higher_order.flex_attention", 1)));
  EXPECT_TRUE(fails_with(lacking.forward({floats({2}, {1})}).status(), {"flex_attention"}));
}

}  // namespace

}  // namespace sconce::test
