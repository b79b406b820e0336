// Compares a module that plans with one that does not.
#ifndef SCONCE_TESTS_RUNTIME_PLANNING_H_
#define SCONCE_TESTS_RUNTIME_PLANNING_H_

#include <algorithm>
#include <random>
#include <set>

#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/load/place.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {

constexpr int kCalls = 12;

class StepCounter final : public internal::Profiler {
 public:
  void begin(const Work& work) override {
    ++(work.kernel.empty() ? interpreted : planned);
    kernels.emplace(work.kernel);
  }
  void end() override {}
  void on_stretch_end(size_t, std::string_view, const ir::Function*, int) override { ++stretches; }

  bool used(std::string_view word) const {
    return std::ranges::any_of(
        kernels, [&](const std::string& kernel) { return kernel.find(word) != std::string::npos; });
  }

  int interpreted = 0;
  int planned = 0;
  int stretches = 0;
  std::multiset<std::string> kernels;
};

// The interpreter, which the operator tests hold to PyTorch's answers, is the judge.
class WithAndWithoutPlans : public testing::Test {
 protected:
  explicit WithAndWithoutPlans(std::string_view name = "planned") : path_(fixture(name)) {}

  Module load(bool plans, int threads) const {
    return must(jit_load(path_, {.threads = threads, .plans = plans}));
  }

  Tensor noise(Ints sizes = {2, 8, 6, 7}) {
    std::vector<float> values(product(sizes));
    for (float& value : values) value = std::normal_distribution<float>()(random_);
    return floats(values, sizes);
  }

  // Makes the call on both modules. Its results and what it does to its arguments must agree.
  StepCounter call(std::string_view method, const std::vector<Value>& arguments) {
    const Value copies = must(copy_to_device(Value::tuple(arguments), Device::cpu()));
    const Value want =
        must(plain_.run_method(method, {copies.items().begin(), copies.items().end()}));
    StepCounter steps;
    last_ = must(
        internal::run_method(planned_.program(), planned_.object(), method, arguments, {}, &steps));
    EXPECT_TRUE(succeeds(compare_values(Value::tuple({last_, Value::tuple(arguments)}),
                                        Value::tuple({want, copies}),
                                        {.tolerance = tolerance_, .strides = true})))
        << method;
    return steps;
  }

  StepCounter settle(std::string_view method, Ints sizes = {2, 8, 6, 7}) {
    for (int i = 1; i < kCalls; ++i) call(method, {noise(sizes)});
    return call(method, {noise(sizes)});
  }

  void set_in_both(std::string_view name, const Value& value) {
    for (Module* module : {&plain_, &planned_}) {
      ASSERT_TRUE(
          succeeds(module->set_attribute(name, must(copy_to_device(value, Device::cpu())))));
    }
  }

  const std::string path_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
  Module plain_ = load(false, 1);
  Module planned_ = load(true, 2);
  Value last_;
  double tolerance_ = 2e-5;
};

}  // namespace sconce::test

#endif  // SCONCE_TESTS_RUNTIME_PLANNING_H_
