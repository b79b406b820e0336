#include "sconce/runtime/gradients.h"

#include <sstream>

#include "sconce/runtime/move_value.h"
#include "sconce/runtime/ops/table/operator_call.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

Tensor op(std::string_view name, const std::vector<Value>& arguments) {
  return must(internal::call_operator(name, arguments)).as_tensor();
}

Tensor marked(Tensor x) {
  EXPECT_TRUE(succeeds(require_gradient(x)));
  return x;
}

Tensor xor_loss(const Module& module, const std::vector<float>& answers) {
  const Value table = must(to_device(floats({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}), module.device()));
  return op(
      "aten::binary_cross_entropy",
      {must(module.forward({table})), must(to_device(floats(answers, {4, 1}), module.device()))});
}

TEST(Gradients, XorTrainsIsSavedAndKeepsItsLossOnAnotherDevice) {
  const Module module = must(jit_load(fixture("xor")));
  const Named<Tensor> parameters = require_parameter_gradients(module);
  ASSERT_EQ(parameters.size(), 4);
  for (const auto& [name, parameter] : parameters) {
    const GradientMode off(false);
    op("aten::manual_seed", {7});
    op("aten::uniform_", {parameter, -1.0, 1.0});
  }
  const std::vector<float> answers = {0, 1, 1, 0};
  EXPECT_GT(values_of(xor_loss(module, answers))[0], 0.5);
  for (int step = 0; step < 1000; ++step) {
    ASSERT_TRUE(succeeds(backward({xor_loss(module, answers)})));
    for (const auto& [name, parameter] : parameters) {
      ASSERT_TRUE(succeeds(descend(parameter, gradient_of(parameter), 0.5)));
      clear_gradient(parameter);
    }
  }
  const float loss = values_of(xor_loss(module, answers))[0];
  EXPECT_LT(loss, 0.1);

  std::stringstream file;
  ASSERT_TRUE(succeeds(module.save(file)));
  OpaqueBackend::install("trainee");
  const Tensor again = xor_loss(must(jit_load(file, "trainee")), answers);
  EXPECT_EQ(again.device(), device("trainee:0"));
  EXPECT_NEAR(values_of(again)[0], loss, 1e-6);
}

TEST(Gradients, OnlyAMarkedTensorStartsAHistory) {
  const Module module = must(jit_load(fixture("xor")));
  const Tensor x = floats({0.4, 0.3}, {1, 2});
  const auto run = [&] { return must(module.forward({x})).as_tensor(); };
  for (int call = 0; call < 4; ++call) EXPECT_FALSE(run().requires_grad());
  EXPECT_TRUE(fails_with(backward({run()}), {"does not require grad"}));

  marked(x);
  const Tensor first = must(grad({run()}, {x}))[0];
  for (int call = 0; call < 4; ++call) {
    EXPECT_TRUE(succeeds(compare_tensors(must(grad({run()}, {x}))[0], first)));
  }
  EXPECT_TRUE(fails_with(grad({run()}, {module.named_parameters()[0].second}).status(),
                         {"0.weight", "require_parameter_gradients"}));
  const GradientMode off(false);
  EXPECT_FALSE(run().requires_grad());
}

TEST(Gradients, AChangeAfterTheCallIsAnError) {
  const Module module = must(jit_load(fixture("xor")));
  const Tensor x = marked(floats({0.4, 0.3}, {1, 2}));
  const Tensor y = must(module.forward({x})).as_tensor();
  const Tensor weight = module.named_parameters()[0].second;
  ASSERT_TRUE(succeeds(descend(weight, weight, 0.1)));
  EXPECT_TRUE(fails_with(backward({y}), {"0.weight", "changed in place"}));
}

TEST(Gradients, APrimitiveWithoutARuleIsNamed) {
  const Tensor x = marked(floats({2, 1, 1, 3}, {2, 2}));
  const Value factors = must(internal::call_operator("aten::geqrf", {x}));
  EXPECT_TRUE(fails_with(backward({op("aten::sum", {factors.items()[1]})}),
                         {"aten::geqrf", "no gradient rule", "QR"}));
}

TEST(Gradients, ALongHistoryIsFreedWithoutRecursion) {
  const Tensor x = marked(floats({1}, {1}));
  Tensor y = x;
  for (int step = 0; step < 50000; ++step) y = op("aten::neg", {y});
  EXPECT_EQ(values_of(must(grad({y}, {x}))[0])[0], 1);
}

}  // namespace
}  // namespace sconce::test
