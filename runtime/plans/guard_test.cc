#include "sconce/runtime/plans/guard.h"
#include "gtest/gtest.h"

namespace sconce::plans {
namespace {

using Verdict = Guard::Verdict;

Tensor part_of(const Tensor& whole, int64_t offset, int64_t size = 4, int64_t stride = 1) {
  return Tensor::view_of(whole.storage(), whole.dtype(), {size}, {stride}, offset).value();
}

Tensor ones(int64_t size = 4, DType dtype = DType::kFloat32) {
  return Tensor::full({size}, 1, dtype).value();
}

// For `count` separate tensors like ones().
Guard guard_of_tensors(int count) {
  Guard guard;
  for (int i = 0; i < count; ++i) {
    guard.arguments.push_back({Pattern::Kind::kVariable, i});
    guard.variables.push_back({TensorForm(ones()), 16, i, i});
    guard.groups.push_back({i, 16});
  }
  return guard;
}

Verdict::Kind check(const Guard& guard, const std::vector<Value>& arguments) {
  std::vector<const Tensor*> found(guard.variables.size());
  return guard.check(arguments, absl::MakeSpan(found)).kind;
}

TEST(Guard, HoldsForATensorOfTheSameFormAtAnyOffset) {
  Guard guard = guard_of_tensors(1);
  EXPECT_EQ(check(guard, {ones()}), Verdict::kHolds);
  EXPECT_EQ(check(guard, {part_of(ones(9), 3)}), Verdict::kHolds);
  for (const Value& other :
       std::vector<Value>{ones(5), ones(4, DType::kFloat64), part_of(ones(9), 0, 4, 2), Value(), 4})
    EXPECT_EQ(check(guard, {other}), Verdict::kOtherCall);
  guard.fixes_offsets = true;
  EXPECT_EQ(check(guard, {part_of(ones(9), 3)}), Verdict::kOtherCall);
}

TEST(Guard, MindsSharedMemoryOnlyWhereItIsWritten) {
  Guard guard = guard_of_tensors(2);
  const Tensor whole = ones(9);
  const std::vector<Value> overlapping = {part_of(whole, 0), part_of(whole, 2)};
  EXPECT_EQ(check(guard, overlapping), Verdict::kHolds);
  EXPECT_EQ(check(guard, {overlapping[0], overlapping[0]}), Verdict::kOtherCall);  // `is` can tell.
  guard.groups[1].is_written = true;
  EXPECT_EQ(check(guard, overlapping), Verdict::kOtherCall);
}

TEST(Guard, ComparesNumbersByKindAndBits) {
  Guard guard;
  guard.arguments = {{Pattern::Kind::kSame, 0, 0.0}};
  EXPECT_EQ(check(guard, {0.0}), Verdict::kHolds);
  for (const Value& other : std::vector<Value>{-0.0, 0, false})
    EXPECT_EQ(check(guard, {other}), Verdict::kOtherCall);
}

TEST(Guard, GoesStaleWhenAConstantChanges) {
  Guard guard;
  const Tensor weight = ones();
  guard.storages.push_back({weight.storage(), weight.storage()->version(), -1});
  EXPECT_EQ(check(guard, {}), Verdict::kHolds);
  weight.storage()->mark_changed();
  EXPECT_EQ(check(guard, {}), Verdict::kStale);
}

}  // namespace

}  // namespace sconce::plans
