// Replays the fixtures named on the command line on cpu, meta and an opaque device. See README.md.
#include <cstdio>
#include <string>

#include "gtest/gtest.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/load/place.h"
#include "sconce/tests/operators/fixture.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

// Each result must share its storage with the input that PyTorch's did, or with none.
absl::Status check_placement(const Value& entry, const std::vector<Tensor>& results,
                             const std::vector<Tensor>& inputs, Device device) {
  const Value aliases = field(entry, "aliases");
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    const int64_t wanted = aliases.items()[i].as_int();
    SCONCE_REQUIRE(result.device().has_type_of(device) || result.dim() == 0 || wanted >= 0,
                   "result tensor ", i, " is on ", result.device());
    if (result.is_sparse() || result.numel() == 0) continue;
    int64_t aliased = -1;
    for (int64_t k = std::ssize(inputs) - 1; k >= 0; --k) {
      if (!inputs[k].is_sparse() && inputs[k].storage() == result.storage()) aliased = k;
    }
    SCONCE_REQUIRE(aliased == wanted, "result tensor ", i, " aliases input ", aliased, ", not ",
                   wanted, " (-1 is none)");
  }
  return absl::OkStatus();
}

absl::Status check_answer(const Value& entry, const Value& result,
                          const std::vector<Tensor>& inputs, Device device) {
  const bool checks_layout = !field(entry, "any_layout").as_bool();
  Comparison how{.values = !field(entry, "shape_only").as_bool(), .strides = checks_layout};
  if (const Value given = field(entry, "tolerance"); !given.is_none()) {
    how.tolerance = given.as_scalar().to_double();
  }
  SCONCE_ASSIGN_OR_RETURN(const Value want, copy_to_device(field(entry, "result"), Device::cpu()));
  SCONCE_RETURN_IF_ERROR(compare_values(result, want, how));

  SCONCE_ASSIGN_OR_RETURN(const Value after,
                          copy_to_device(field(entry, "inputs_after"), Device::cpu()));
  const absl::Status status =
      compare_values(Value::list({inputs.begin(), inputs.end()}), after, how);
  if (!status.ok()) return annotate(status, "input tensors after the call: ");
  return checks_layout ? check_placement(entry, tensors_in(result), inputs, device) : status;
}

absl::Status check_refusal(const absl::Status& status, std::string_view word) {
  SCONCE_REQUIRE(!status.ok(), "the call succeeds, but should be refused");
  SCONCE_REQUIRE(to_std(status.message()).find(word) != std::string_view::npos,
                 "the error lacks \"", word, "\": ", status.message());
  return absl::OkStatus();
}

class Replay : public ::testing::Test {
 public:
  Replay(std::string path, Device device) : path_(std::move(path)), device_(device) {}

  void TestBody() override {
    const absl::StatusOr<Fixture> fixture = Fixture::load(path_, {.devices = {.device = device_}});
    ASSERT_TRUE(fixture.ok()) << fixture.status();
    const Value& cases = fixture->cases;
    int failures = 0;
    for (const Value& entry : cases.items()) {
      const absl::Status status = repeat(entry, fixture->module_of(entry));
      if (status.ok()) continue;
      ++failures;
      std::puts(concat(field(entry, "name"), "  with ", field(entry, "inputs"), "\n    ",
                       status.message())
                    .c_str());
    }
    EXPECT_EQ(failures, 0) << "of " << cases.items().size() << " cases";
  }

 private:
  absl::StatusOr<std::vector<Value>> place_inputs(const Value& entry) const {
    const Value inputs = field(entry, "inputs");
    const Value on_cpu = field(entry, "on_cpu");
    SCONCE_ASSIGN_OR_RETURN(const Value placed, copy_to_device(inputs, device_));
    std::vector<Value> arguments(placed.items().begin(), placed.items().end());
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!on_cpu.items()[i].as_bool()) continue;
      SCONCE_ASSIGN_OR_RETURN(arguments[i], copy_to_device(inputs.items()[i], Device::cpu()));
    }
    return arguments;
  }

  // On the CPU a call that recurs is recorded, and then run as a plan.
  absl::Status repeat(const Value& entry, const absl::StatusOr<Module>& module) const {
    constexpr int kCallsToReachAPlan = 3;
    const bool can_recur =
        device_.is_cpu() && module.ok() &&
        !module->changes_state(field(entry, "method").as_string()).value_or(true);
    SCONCE_RETURN_IF_ERROR(replay(entry, module));
    for (int call = 2; can_recur && call <= kCallsToReachAPlan; ++call) {
      SCONCE_RETURN_IF_ERROR(annotate(replay(entry, module), concat("call ", call, ": ")));
    }
    return absl::OkStatus();
  }

  absl::Status replay(const Value& entry, const absl::StatusOr<Module>& module) const {
    if (field(entry, "cpu_only").as_bool() && !device_.is_cpu()) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> arguments, place_inputs(entry));
    const std::vector<Tensor> inputs = tensors_in(Value::tuple(arguments));
    const absl::StatusOr<Value> result =
        module.ok() ? module->run_method(field(entry, "method").as_string(), arguments)
                    : module.status();

    if (const Value error = field(entry, "error"); error.is_string()) {
      return device_.is_meta() ? absl::OkStatus()
                               : check_refusal(result.status(), error.as_string());
    }
    if (device_.is_meta() && field(entry, "needs_data").as_bool()) {
      return check_refusal(result.status(), "meta");
    }
    SCONCE_RETURN_IF_ERROR(result.status());
    return check_answer(entry, *result, inputs, device_);
  }

  const std::string path_;
  const Device device_;
};

void register_fixture(const std::string& path) {
  const std::string file = path.substr(path.rfind('/') + 1);
  for (const char* name : {"cpu", "meta", "opaque"}) {
    ::testing::RegisterTest(file.substr(0, file.find('.')).c_str(), name, nullptr, nullptr,
                            __FILE__, __LINE__,
                            [=] { return new Replay(path, *Device::parse(name)); });
  }
}

}  // namespace
}  // namespace sconce::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc < 2) {
    std::fputs("Usage: replay FIXTURE...\n", stderr);
    return 2;
  }
  sconce::test::OpaqueBackend::install("opaque");
  for (int i = 1; i < argc; ++i) sconce::test::register_fixture(argv[i]);
  return RUN_ALL_TESTS();
}
