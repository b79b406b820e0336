// Runs the fuzzing targets without a fuzzer. A finding ends the process.
#include <filesystem>
#include <set>

#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/tests/robustness/fuzz/targets.h"
#include "sconce/tests/robustness/heap.h"
#include "sconce/tests/robustness/helpers.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {
namespace {

absl::Status run_target(std::string_view target, const std::string& input) {
  constexpr double kSeconds = 60;  // Enough on a busy machine.
  if (target == "operator") return fuzz_operator(input, kSeconds).status();
  if (target == "run") return fuzz_run(input, kSeconds);
  return (target == "script" ? fuzz_script : fuzz_file)(input, internal::OperatorTable::instance());
}

TEST(FuzzTest, KeptInputsEndInAnAnswerOrAnOrdinaryError) {
  int count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator("tests/robustness/fuzz/kept")) {
    if (entry.is_directory()) continue;
    const std::string target = entry.path().parent_path().filename();
    const absl::Status status = run_target(target, contents_of(entry.path()));
    EXPECT_FALSE(absl::IsInternal(status)) << entry.path() << ": " << status;
    ++count;
  }
  EXPECT_GT(count, 0);
}

std::set<std::string> operator_names() {
  const internal::OperatorTable& table = internal::OperatorTable::instance();
  std::set<std::string> names;
  for (const ops::OpDef* definition : table.definitions()) {
    for (const char* form : {"", "_", "_copy"}) {
      const std::string name = concat(internal::name_of(*definition), form);
      if (!table.overloads(name, 1).empty()) names.insert(name);
    }
  }
  return names;
}

TEST(FuzzTest, EachOperatorSurvivesRandomArguments) {
  const std::set<std::string> names = operator_names();
  int calls = 0;
  int answers = 0;
  for (int seed = 0; seed < sized(30, 2000); ++seed) {
    const std::string bytes = random_bytes(seed, 256);
    for (const std::string& name : names) {
      const absl::Status status = fuzz_operator(concat(name, "\n", bytes)).status();
      EXPECT_FALSE(absl::IsInternal(status)) << name << " with seed " << seed << ": " << status;
      ++calls;
      answers += status.ok() ? 1 : 0;
    }
  }
  std::printf("%d calls of %zu operators, of which %d gave an answer\n", calls, names.size(),
              answers);
  EXPECT_GT(answers, calls / 10);
}

// All that a model could read of a call's tensors, which is the whole of their storages.
std::optional<std::string> bytes_reached(const std::string& input, char junk) {
  fill_new_blocks_with(junk);
  const absl::StatusOr<Value> reached = fuzz_operator(input);
  fill_new_blocks_with(std::nullopt);
  if (!reached.ok()) return std::nullopt;
  std::string bytes;
  for (const Tensor& tensor : tensors_in(*reached)) {
    if (!tensor.defined()) continue;
    replace_storages(tensor, [&bytes](const Ref<Storage>& storage) {
      if (storage->device().is_cpu() && storage->size() > 0) {
        bytes.append(static_cast<const char*>(storage->handle()), storage->size());
      }
      return storage;
    });
  }
  return bytes;
}

TEST(FuzzTest, NoOperatorShowsWhatTheHeapHeld) {
  for (const std::string& name : operator_names()) {
    for (int seed = 0; seed < sized(12, 400); ++seed) {
      const std::string input = concat(name, "\n", random_bytes(seed, 256));
      const std::optional<std::string> one = bytes_reached(input, '\x55');
      const std::optional<std::string> other = one ? bytes_reached(input, '\xc3') : one;
      if (!other || one == other) continue;
      ADD_FAILURE() << name << " with seed " << seed;
      break;
    }
  }
}

TEST(FuzzTest, TheTargetsReachTheEndOfSoundInputs) {
  for (const char* name :
       {"archives/source_map.pt", "archives/every_value.ptl", "1.1/classes.pt",
        "checkpoints/legacy_2.pt", "checkpoints/array.npy", "checkpoints/weights.safetensors"}) {
    EXPECT_TRUE(succeeds(run_target("zip", contents_of(concat("tests/files/fixtures/", name)))));
  }
  EXPECT_TRUE(
      succeeds(run_target("checkpoint_pickle", concat(kRecordMark, "data.pkl\n\x80\x02]."))));
  EXPECT_TRUE(
      succeeds(run_target("script", "class M(Module):\n  def f(self, x):\n    return x\n")));
  EXPECT_TRUE(succeeds(run_target("run", contents_of(fixture("planned")))));
  EXPECT_TRUE(succeeds(run_target("operator", "aten::mm\n")));
}

}  // namespace
}  // namespace sconce::test
