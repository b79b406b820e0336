// Checks the primitives that all_tables.h lists against those that the cases launch.
#include "sconce/tools/embed/selection.h"

#include <filesystem>
#include <map>

#include "gtest/gtest.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/interpreter/profiler.h"
#include "sconce/runtime/load/place.h"
#include "sconce/tests/operators/fixture.h"

namespace sconce::test {
namespace {

class LaunchLog final : public internal::Profiler {
 public:
  void begin(const Work& work) override {
    if (!work.is_gradient) name_ = work.operator_name;
  }
  void end() override {}
  void on_launch(const Launch& launch, bool staged) override {
    if (launch.primitive != Primitive::kHostRoutine) launched[name_].insert(launch.primitive);
  }

  std::map<std::string_view, std::set<Primitive>> launched;

 private:
  std::string_view name_;
};

TEST(Selection, HasEveryKernelThatAnOperatorLaunches) {
  size_t operators = 0;
  for (const auto& file : std::filesystem::directory_iterator("tests/operators/fixtures")) {
    const auto fixture = Fixture::load(file.path(), {.threads = 1, .plans = false});
    ASSERT_TRUE(fixture.ok()) << fixture.status();
    LaunchLog log;
    for (const Value& entry : fixture->cases.items()) {
      const absl::StatusOr<Module>& module = fixture->module_of(entry);
      const absl::StatusOr<Value> inputs = copy_to_device(field(entry, "inputs"), Device::cpu());
      if (!module.ok() || !inputs.ok()) continue;
      internal::run_method(module->program(), module->object(), field(entry, "method").as_string(),
                           {inputs->items().begin(), inputs->items().end()}, {}, &log)
          .IgnoreError();
    }
    const std::string family = file.path().filename();
    for (const auto& [name, launched] : log.launched) {
      embed::Selection selection = {.has_sparse = family.starts_with("sparse"),
                                    .has_quantized = family.starts_with("quantized")};
      ASSERT_TRUE(selection.add_operator(name).ok()) << name;
      if (selection.has_gradients) continue;  // They depend on what is differentiated.
      selection.complete();
      for (const Primitive primitive : launched) {
        EXPECT_TRUE(selection.primitives.contains(primitive))
            << name << " launches " << to_string(primitive) << " in " << family;
      }
      ++operators;
    }
  }
  EXPECT_GT(operators, 500);
}

}  // namespace
}  // namespace sconce::test
