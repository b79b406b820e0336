#include "sconce/devices/cpu/reduce/kernel_checks.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/tested_isas.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

testing::AssertionResult matches(const absl::StatusOr<Tensor>& result,
                                 const std::vector<double>& want, double tolerance) {
  if (!result.ok()) return testing::AssertionFailure() << result.status();
  const std::vector<double> got = numbers_of(*result);
  if (got.size() != want.size())
    return testing::AssertionFailure() << "it is " << to_string(*result);
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
    if (std::abs(got[i] - want[i]) / std::max(std::abs(want[i]), 1.0) <= tolerance) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << got[i] << ", not " << want[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace

Tensor noise(Ints sizes, float center) {
  static std::minstd_rand random;
  std::uniform_real_distribution<float> values(center - 1, center + 1);
  Tensor x = *Tensor::empty(sizes);
  std::generate_n(x.data<float>(), x.numel(), [&] { return values(random); });
  return x;
}

Tensor with_channels_last(const Tensor& x) {
  Context context;
  const Tensor moved = *prim::contiguous(context, *prim::move_dim(context, x, 1, -1));
  return *prim::move_dim(context, moved, -1, 1);
}

std::vector<double> numbers_of(const Tensor& x) {
  Context context;
  const Tensor real = is_complex(x.dtype()) ? *prim::view_as_real(context, x) : x;
  return *prim::read(context, real, DType::kFloat64)->to_vector<double>();
}

void expect_everywhere(absl::FunctionRef<absl::StatusOr<Tensor>(Context&)> compute,
                       const std::vector<double>& want, double tolerance) {
  static ThreadPool pool(3);
  const Isa original = active_isa();
  for (const Isa isa : tested_isas()) {
    set_active_isa(isa);
    for (ThreadPool* threads : {static_cast<ThreadPool*>(nullptr), &pool}) {
      Context context = {.threads = threads};
      EXPECT_TRUE(matches(compute(context), want, tolerance))
          << "on " << to_string(isa) << " with " << thread_count(threads) << " threads";
    }
  }
  set_active_isa(original);
}

}  // namespace sconce::cpu
