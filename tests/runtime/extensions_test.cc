// The application's own classes and gradients, through the C++ API.
#include "sconce/runtime/custom_class.h"
#include "sconce/runtime/custom_gradient.h"
#include "sconce/runtime/gradients.h"
#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {
namespace {

using Arguments = absl::Span<const Value>;
using Floats = std::vector<float>;
using Tensors = std::vector<Tensor>;

TEST(CustomClass, AnArchiveThatHoldsOneRunsOnceItsMethodsAreThere) {
  constexpr char kModel[] = "tests/libtorch/fixtures/extended.pt";
  EXPECT_TRUE(fails_with(must(jit_load(kModel)).run_method("summaries").status(), {"Tally"}));

  const auto start = [](Arguments arguments) -> absl::StatusOr<Value> {
    const auto count = std::make_shared<int64_t>(arguments[1].items().size());
    SCONCE_RETURN_IF_ERROR(set_instance(arguments[0], count));
    return Value();
  };
  const auto summary = [](Arguments arguments) -> absl::StatusOr<Value> {
    SCONCE_ASSIGN_OR_RETURN(const auto count, instance_of(arguments[0], "mine.Tally"));
    return Value::tuple({*std::static_pointer_cast<int64_t>(count), arguments[1]});
  };
  ASSERT_TRUE(succeeds(register_method("mine.Tally", "__init__(float[] first) -> ()", start)));
  ASSERT_TRUE(succeeds(register_method("mine.Tally", "__setstate__(float[] all) -> ()", start)));
  ASSERT_TRUE(succeeds(
      register_method("mine.Tally", "summary(float scale=1.) -> ((int, float))", summary)));

  const Value both = must(must(jit_load(kModel)).run_method("summaries"));
  EXPECT_EQ(both.items()[0].items()[0].as_int(), 1);
  EXPECT_EQ(both.items()[1].items()[0].as_int(), 2);
  EXPECT_EQ(both.items()[1].items()[1].as_float(), 3.0);
}

TEST(CustomClass, AnObjectGivesItsInstanceOnlyToItsOwnClass) {
  const auto instance = std::make_shared<int>(7);
  const Value object = make_instance("mine.Queue", instance);
  EXPECT_EQ(must(instance_of(object, "mine.Queue")), instance);
  EXPECT_TRUE(fails_with(instance_of(object, "mine.Other").status(), {"mine.Other"}));
  EXPECT_TRUE(fails_with(set_instance(Value(1), instance), {"a C++ class"}));
  EXPECT_TRUE(fails_with(register_method("Queue", "size() -> int", nullptr), {"mine.Queue"}));
}

absl::StatusOr<Tensors> slope_when_backward_gives(const absl::StatusOr<Tensors>& given) {
  const Tensor x = floats({1, 2}, {2});
  SCONCE_RETURN_IF_ERROR(require_gradient(x));
  const Tensors y = with_gradient({floats({5}, {})}, {x}, [given](auto, auto) { return given; });
  return grad(y, {x});
}

TEST(CustomGradient, IsUsedAndChecked) {
  EXPECT_EQ(values_of(must(slope_when_backward_gives(Tensors{floats({3, 4}, {2})}))[0]),
            (Floats{3, 4}));
  EXPECT_TRUE(fails_with(slope_when_backward_gives(absl::AbortedError("mine")).status(), {"mine"}));
  EXPECT_FALSE(slope_when_backward_gives(Tensors{}).ok());
  EXPECT_FALSE(slope_when_backward_gives(Tensors{floats({1, 2, 3}, {3})}).ok());
}

}  // namespace
}  // namespace sconce::test
