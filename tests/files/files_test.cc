// Opens every fixture, whole and damaged.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "sconce/archive/read.h"
#include "sconce/archive/zip/zip_format.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/tests/files/describe.h"

namespace sconce::test {
namespace {

using Answer = absl::StatusOr<std::string>;
using ::testing::HasSubstr;

std::string fixture(const std::string& name) {
  std::ifstream file("tests/files/fixtures/" + name, std::ios::binary);
  EXPECT_TRUE(file.is_open()) << name;
  return {std::istreambuf_iterator<char>(file), {}};
}

absl::StatusOr<Module> load(const std::string& bytes) {
  LoadOptions options;
  options.devices.device = Device::cpu();
  options.threads = 1;
  return jit_load(view_memory(bytes.data(), bytes.size()), options);
}

absl::StatusOr<Value> forward(const Module& module) {
  return module.forward({*Tensor::from_vector<float>({-2, -1, 0, 1, 2, 3}, {2, 3})});
}

Answer run(const std::string& bytes) {
  SCONCE_ASSIGN_OR_RETURN(const Module module, load(bytes));
  SCONCE_ASSIGN_OR_RETURN(const Value result, forward(module));
  return describe_elements(result);
}

Answer read(const std::string& bytes) {
  SCONCE_ASSIGN_OR_RETURN(const Value value,
                          archive::read_value(view_memory(bytes.data(), bytes.size())));
  return describe_storages(value);
}

std::string text_of(const Answer& answer) {
  return answer.ok() ? *answer : answer.status().ToString();
}

class FolderTest : public ::testing::TestWithParam<std::string> {};

TEST_P(FolderTest, GivesEachAnswer) {
  std::istringstream lines(fixture(GetParam() + "/answers.tsv"));
  int count = 0;
  for (std::string name, action, want;
       std::getline(lines, name, '\t') && std::getline(lines, action, '\t') &&
       std::getline(lines, want);
       ++count) {
    SCOPED_TRACE(name);
    const bool is_model = action == "run" || action == "refuse model";
    const Answer got = (is_model ? run : read)(fixture(GetParam() + "/" + name));
    if (action.starts_with("refuse")) {
      EXPECT_THAT(std::string(got.status().message()), HasSubstr(want));
    } else {
      EXPECT_EQ(text_of(got), want);
    }
  }
  EXPECT_GT(count, 0);
}

INSTANTIATE_TEST_SUITE_P(Files, FolderTest,
                         ::testing::Values("checkpoints", "archives", "hostile", "1.0", "1.1",
                                           "1.2", "1.3", "1.4"));

struct Subject {
  const char* name;
  Answer (*open)(const std::string&);
};

constexpr Subject kZips[] = {{"archives/xor.pt", run},
                             {"archives/zip64.pt", run},
                             {"1.1/attributes.pt", run},
                             {"1.2/state.pt", run},
                             {"checkpoints/small.pt", read}};
constexpr Subject kWithoutChecksums[] = {{"archives/zero_crcs.pt", run},
                                         {"checkpoints/legacy_2.pt", read},
                                         {"checkpoints/legacy_encoded.pt", read},
                                         {"checkpoints/array.npy", read},
                                         {"checkpoints/weights.safetensors", read}};

void for_each_flip(std::string bytes, absl::FunctionRef<void(const std::string&, size_t)> use) {
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const size_t bit : {at % 4, 4 + at / 4 % 4}) {
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << bit);
      use(bytes, at);
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << bit);
    }
  }
}

std::string without_checksums(std::string bytes) {
  constexpr size_t kCrcOffset = 16;
  const std::string_view mark = archive::zip::kEntrySignature;
  for (size_t at = bytes.find(mark); at != bytes.npos; at = bytes.find(mark, at + 1)) {
    bytes.replace(at + kCrcOffset, sizeof(uint32_t), sizeof(uint32_t), '\0');
  }
  return bytes;
}

TEST(DamageTest, EveryTruncationIsAnError) {
  for (const auto& subjects : {kZips, kWithoutChecksums}) {
    for (const auto& [name, open] : absl::MakeSpan(subjects, std::size(kZips))) {
      for (std::string bytes = fixture(name); !bytes.empty();) {
        bytes.pop_back();
        ASSERT_FALSE(open(bytes).ok()) << name << " cut to " << bytes.size();
      }
    }
  }
}

TEST(DamageTest, AFlippedBitInAZipIsAnErrorOrHarmless) {
  for (const Subject& subject : kZips) {
    const std::string want = text_of(subject.open(fixture(subject.name)));
    for_each_flip(fixture(subject.name), [&](const std::string& bytes, size_t at) {
      EXPECT_EQ(subject.open(bytes).value_or(want), want) << subject.name << " at " << at;
    });
  }
}

// With no checksum in the way, damage reaches the parsers of pickles, JSON and code.
TEST(DamageTest, UncheckedDamageIsSurvived) {
  std::vector<Subject> subjects(std::begin(kWithoutChecksums), std::end(kWithoutChecksums));
  subjects.insert(subjects.end(), {{"1.0/forks.pt", run},
                                   {"1.1/attributes.pt", run},
                                   {"checkpoints/numpy_5.pt", read},
                                   {"archives/every_value.ptl", run}});
  for (const Subject& subject : subjects) {
    const std::string original = without_checksums(fixture(subject.name));
    ASSERT_EQ(subject.open(original).status(), absl::OkStatus()) << subject.name;
    int refusals = 0;
    for_each_flip(original, [&](const std::string& bytes, size_t at) {
      const absl::Status status = subject.open(bytes).status();
      EXPECT_FALSE(absl::IsInternal(status)) << subject.name << " at " << at << ": " << status;
      refusals += status.ok() ? 0 : 1;
    });
    EXPECT_GT(refusals, 0) << subject.name;
  }
}

TEST(LimitsTest, ADeflatedPickleGetsValuesByItsSizeInTheFile) {
  const std::string bytes = fixture("hostile/deep.pt");  // It has 100,000 values.
  const auto error_at = [&bytes](uint64_t limit) {
    return archive::read_value(view_memory(bytes.data(), bytes.size()), {.max_values = limit})
        .status()
        .ToString();
  };
  EXPECT_THAT(error_at(400000), HasSubstr("max_values"));
  EXPECT_THAT(error_at(1600000), HasSubstr("nested"));
}

TEST(LimitsTest, EachIsEnforcedAndNamed) {
  const std::string bytes = fixture("checkpoints/protocol_2.pt");
  const std::pair<archive::Limits, const char*> cases[] = {
      {{.max_records = 2}, "max_records"},
      {{.max_metadata_bytes = 500}, "max_metadata_bytes"},
      {{.max_values = 50}, "max_values"},
      {{.max_unshared_values = 50}, "max_unshared_values"}};
  for (const auto& [limits, name] : cases) {
    const absl::Status status =
        archive::read_value(view_memory(bytes.data(), bytes.size()), limits).status();
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    EXPECT_THAT(std::string(status.message()), HasSubstr(name));
  }
}

TEST(ModelJsonTest, ListsWeightsAndSwitchesToTraining) {
  for (const std::string release : {"1.0", "1.1", "1.2"}) {
    SCOPED_TRACE(release);
    absl::StatusOr<Module> module = load(fixture(release + "/layers.pt"));
    ASSERT_EQ(module.status(), absl::OkStatus());
    const Named<Tensor> parameters = module->named_parameters();
    ASSERT_EQ(parameters.size(), 2);
    EXPECT_EQ(parameters[0].second.storage(), parameters[1].second.storage());
    EXPECT_THAT(module->named_buffers(), ::testing::ElementsAre(::testing::Key("shift")));
    module->train();  // Its dropout then drops everything.
    EXPECT_EQ(text_of(describe_elements(*forward(*module))), "<float32[2, 2] 1 -2 1 -2>");
  }
}

TEST(ModelJsonTest, ASavedCopyGivesTheSameAnswers) {
  for (const char* name :
       {"1.0/forks.pt", "1.1/masks.pt", "1.1/traced.pt", "1.1/classes.pt", "1.2/state.pt"}) {
    std::ostringstream copy;
    ASSERT_EQ(load(fixture(name))->save(copy), absl::OkStatus()) << name;
    EXPECT_EQ(text_of(run(copy.str())), text_of(run(fixture(name)))) << name;
  }
}

}  // namespace
}  // namespace sconce::test
