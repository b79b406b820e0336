#include "sconce/tests/gpu/large_cases.h"

#include <cmath>

#include "sconce/devices/conformance/cases.h"
#include "sconce/devices/conformance/replay.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/status.h"

namespace sconce::test {
namespace {

using conformance::Arrangement;
using conformance::Trial;
using prim::Expr;
using prim::Reduce;

class Replayer final : public Observer {
 public:
  explicit Replayer(Device device) : device_(device) {}

  void on_launch(const Launch& launch, bool) override {
    const absl::StatusOr<bool> staged = conformance::replay_on(device_, launch);
    status.Update(staged.value_or(false) ? unimplemented(launch.primitive, " was staged")
                                         : staged.status());
  }

  absl::Status status;

 private:
  const Device device_;
};

absl::Status multiply(Trial& t, Ints a, Ints b, Ints addend = {}) {
  return prim::matmul(t.context, t.values(a), t.values(b),
                      addend.empty() ? Tensor() : t.values(addend))
      .status();
}

absl::Status convolve(Trial& t, Ints x, Ints weight, const prim::ConvolutionOptions& options) {
  const int64_t channels = options.transposed ? weight[1] * options.groups : weight[0];
  return prim::convolution(t.context, t.values(x), t.values(weight), t.values({channels}), options)
      .status();
}

absl::Status reduce_in_parts(Trial& t) {
  const Tensor x = t.values({3, 7, 2503}, 0, 2);
  for (const Shape& dims : {Shape{}, Shape{2}, Shape{0, 2}, Shape{0, 1}}) {
    for (const Reduce::Op op : {Reduce::kSum, Reduce::kArgMin, Reduce::kAll}) {
      SCONCE_RETURN_IF_ERROR(prim::reduce(t.context, op, x, dims).status());
    }
    if (!is_floating(t.dtype())) continue;
    SCONCE_RETURN_IF_ERROR(prim::moments(t.context, x, dims, 1, false).status());
    SCONCE_RETURN_IF_ERROR(prim::vector_norm(t.context, x, -INFINITY, dims).status());
  }
  return absl::OkStatus();
}

absl::Status attend(Trial& t, bool causal, const Tensor& mask) {
  return prim::attention(t.context, t.values({1, 2, 70, 40}), t.values({1, 1, 150, 40}),
                         t.values({1, 1, 150, 70}), mask, {0.125, causal})
      .status();
}

// With rows of whole pieces, as the kernel for tensor cores needs.
absl::Status attend_to_depth(Trial& t, int64_t depth, bool causal, const Tensor& mask) {
  return prim::attention(t.context, t.values({1, 2, 139, depth}), t.values({1, 1, 150, depth}),
                         t.values({1, 1, 150, depth}), mask, {0.125, causal})
      .status();
}

absl::Status move_rows(Trial& t) {
  for (const int64_t length : {6, 12, 48}) {
    const Tensor x = t.values({50, length});
    SCONCE_RETURN_IF_ERROR(prim::index_select(t.context, x, 0, t.indices({300}, 50)).status());
    SCONCE_RETURN_IF_ERROR(prim::clone(t.context, x, MemoryFormat::kContiguous).status());
    SCONCE_RETURN_IF_ERROR(prim::full(t.context, {301, length}, 1, t.dtype(), x.device()).status());
  }
  return absl::OkStatus();
}

absl::Status divide_with_every_sign(Trial& t) {
  const Expr a = t.listed({7, 1}, {-7, -6, -1, 0, 1, 6, 7});
  const Expr b = t.listed({4}, {-3, -1, 1, 3});
  for (const Expr& formula :
       {floor_divide(a, b), trunc_divide(a, b), remainder(a, b), fmod(a, b), pow(b, a)}) {
    SCONCE_RETURN_IF_ERROR(prim::evaluate(t.context, formula).status());
  }
  return absl::OkStatus();
}

constexpr DType kFloat[] = {DType::kFloat32};
constexpr DType kFloatAndHalf[] = {DType::kFloat32, DType::kFloat16};
constexpr DType kHalves[] = {DType::kFloat16, DType::kBFloat16};
constexpr DType kFloatAndInteger[] = {DType::kFloat32, DType::kInt64};
constexpr DType kNarrow[] = {DType::kUInt8, DType::kInt16, DType::kBool};

constexpr struct {
  std::string_view name;
  conformance::DTypes dtypes;
  absl::Status (*run)(Trial& t);
} kCases[] = {
    {"matmul: several tiles", kFloat,
     [](Trial& t) {
       return multiply(t, {2, 131, 37}, {2, 37, 150}, {131, 1});
     }},
    {"matmul: slices", kFloatAndHalf,
     [](Trial& t) {
       return multiply(t, {9, 1031}, {1031, 17}, {17});
     }},
    {"matmul: joined rows", kFloat,
     [](Trial& t) {
       return multiply(t, {3, 5, 4, 19}, {19, 23}, {23});
     }},
    {"matmul: long dot", kFloat,
     [](Trial& t) {
       return multiply(t, {2, 5003}, {5003, 3});
     }},
    {"convolution: several tiles", kFloat,
     [](Trial& t) {
       return convolve(t, {2, 3, 17, 19}, {131, 3, 3, 2}, {.stride = {2, 1}, .padding = {1, 3}});
     }},
    {"convolution: slices", kFloatAndHalf,
     [](Trial& t) {
       return convolve(t, {2, 134, 5, 4}, {18, 67, 3, 3}, {.padding = {1}, .groups = 2});
     }},
    {"convolution: transposed tiles", kFloat,
     [](Trial& t) {
       return convolve(t, {1, 6, 3, 4, 5}, {6, 9, 2, 3, 3},
                       {.stride = {2},
                        .padding = {1},
                        .dilation = {1, 2, 1},
                        .extra_padding = {1},
                        .groups = 2,
                        .transposed = true});
     }},
    {"convolution: depthwise rows", kFloatAndHalf,
     [](Trial& t) {
       return convolve(t, {2, 5, 21, 9}, {10, 1, 3, 2},
                       {.stride = {2, 1}, .padding = {2, 1}, .dilation = {2, 1}, .groups = 5});
     }},
    {"convolution: transposed rows", kFloat,
     [](Trial& t) {
       return convolve(t, {1, 4, 5, 3}, {4, 3, 3, 3},
                       {.stride = {2}, .padding = {1}, .groups = 2, .transposed = true});
     }},
    {"reduce: parts", kFloatAndInteger, reduce_in_parts},
    {"scan: long rows", kFloatAndInteger,
     [](Trial& t) {
       return prim::scan(t.context, prim::Scan::kSum, t.values({2, 3001, 3}), 1).status();
     }},
    {"scan: parts", kFloatAndInteger,
     [](Trial& t) -> absl::Status {
       SCONCE_RETURN_IF_ERROR(
           prim::scan(t.context, prim::Scan::kMax, t.values({2, 13001}), 1).status());
       return prim::scan(t.context, prim::Scan::kSum, t.values({9001, 3}), 0).status();
     }},
    {"softmax: parts, some hidden", kFloatAndHalf,
     [](Trial& t) -> absl::Status {
       std::vector<double> scores(3 * 13001, -INFINITY);
       for (int i = 9000; i < 2 * 13001; ++i) scores[i] = i % 7;
       for (const auto form : {prim::Softmax::kPlain, prim::Softmax::kLog, prim::Softmax::kSafe}) {
         SCONCE_RETURN_IF_ERROR(
             prim::softmax(t.context, t.listed({3, 13001}, scores), 1, form).status());
       }
       return absl::OkStatus();
     }},
    {"normalize: parts", kFloat,
     [](Trial& t) -> absl::Status {
       SCONCE_RETURN_IF_ERROR(prim::normalize(t.context,
                                              {prim::Normalize::kRootMeanSquare, 9001, 1e-5},
                                              t.values({2, 9001}), {})
                                  .status());
       return prim::normalize(t.context, {prim::Normalize::kGroups, 2, 1e-5},
                              t.values({1, 4, 83, 79}, 5, 6), {t.values({4}), t.values({4})}, true)
           .status();
     }},
    {"sort: top 5 in two passes", kFloatAndInteger,
     [](Trial& t) {
       return prim::topk(t.context, t.values({2, 9001}), 5, 1).status();
     }},
    {"sort: top 9 of many lines", kFloat,
     [](Trial& t) {
       return prim::topk(t.context, t.listed({41, 70}, {1, NAN, 3, -INFINITY, 3, 0}), 9, 0)
           .status();
     }},
    {"sort: many passes", kFloatAndInteger,
     [](Trial& t) {
       return prim::sort(t.context, t.values({2, 1025}), 1).status();
     }},
    {"sort: top 70", kFloat,
     [](Trial& t) {
       return prim::topk(t.context, t.values({1500, 2}), 70, 0).status();
     }},
    {"compact: many groups", kFloat,
     [](Trial& t) {
       return prim::first_nonzero(t.context, t.listed({41, 1, 53}, {0, 1, 0, 0, 2}), 1000, -1)
           .status();
     }},
    {"scatter: neighbours in one word", kNarrow,
     [](Trial& t) {
       return prim::index_update(t.context, t.values({13}), 0, t.indices({1500}, 13),
                                 t.values({1500}), prim::Combine::kAdd);
     }},
    {"attention: causal tiles", kFloat, [](Trial& t) { return attend(t, true, {}); }},
    {"attention: a hidden first tile", kFloat,
     [](Trial& t) {
       std::vector<double> mask(150, -INFINITY);
       mask[100] = mask[149] = 0;
       return attend(t, false, t.listed({150}, mask));
     }},
    {"attention: causal in 16 bits", kHalves,
     [](Trial& t) { return attend_to_depth(t, 40, true, {}); }},
    {"attention: deep, and hidden from some", kHalves,
     [](Trial& t) {
       std::vector<double> mask(2 * 150, -INFINITY);
       mask[100] = mask[149] = 0.5;
       return attend_to_depth(t, 128, false, t.listed({2, 1, 150}, mask));
     }},
    {"recurrent: a team for each unit", kFloat,
     [](Trial& t) {
       const prim::RecurrentPass pass = {t.values({3, 9, 3 * 37}),
                                         t.values({3 * 37, 37}, -0.25, 0.25),
                                         {},
                                         {},
                                         t.values({9, 37})};
       return prim::recurrent(t.context, prim::Cell::kGru, {pass}).status();
     }},
    {"recurrent: a product of its own", kFloat,
     [](Trial& t) {
       const prim::RecurrentPass pass = {
           t.values({2, 33, 4 * 256}), t.values({4 * 256, 256}, -0.0625, 0.0625),
           t.values({4 * 256}),        {},
           t.values({33, 256}),        t.values({33, 256})};
       return prim::recurrent(t.context, prim::Cell::kLstm, {pass}).status();
     }},
    {"softmax: long rows", kFloat,
     [](Trial& t) {
       return prim::softmax(t.context, t.values({2, 3001}), 1).status();
     }},
    {"normalize: long sets", kFloat,
     [](Trial& t) {
       return prim::normalize(t.context, {prim::Normalize::kGroups, 2, 1e-5},
                              t.values({2, 6, 31, 33}), {{}, t.values({6})})
           .status();
     }},
    {"pool: three axes", kFloatAndInteger,
     [](Trial& t) {
       const prim::Pool pool = {.axes = {{2, 1, 1}, {3, 2, 1}, {2, 2, 0, 2}}};
       return prim::pool_with_indices(t.context, t.values({1, 3, 4, 7, 9}), pool, {5, 4, 4})
           .status();
     }},
    {"resample: three axes", kFloat,
     [](Trial& t) {
       return prim::resample(t.context, t.values({1, 2, 3, 4, 5}),
                             {prim::Resample::Filter::kLinear}, {5, 4, 3})
           .status();
     }},
    {"grid_sample: three axes", kFloat,
     [](Trial& t) {
       return prim::grid_sample(t.context, t.values({1, 2, 3, 4, 5}),
                                t.values({1, 3, 2, 4, 3}, -1.25, 1.25), {})
           .status();
     }},
    {"elementwise: compiled", kFloatAndInteger,
     [](Trial& t) {
       const Expr x = t.values({67, 71});
       return prim::evaluate(t.context, where(x > t.values({71}), -x, floor_divide(x, 3))).status();
     }},
    {"elementwise: division", kFloatAndInteger, divide_with_every_sign},
    {"copy: whole rows", kNarrow, move_rows},
    {"copy: eight dimensions", kFloat,
     [](Trial& t) {
       return prim::clone(t.context, t.values({2, 3, 2, 1, 2, 3, 2, 2, 3}),
                          MemoryFormat::kContiguous)
           .status();
     }},
};

}  // namespace

std::vector<std::string> check_large_cases(Device device, std::string_view prefix) {
  std::vector<std::string> failures;
  for (const auto& [name, dtypes, run] : kCases) {
    if (!name.starts_with(prefix)) continue;
    for (const DType dtype : dtypes) {
      for (const Arrangement arrangement :
           {Arrangement::kContiguous, Arrangement::kPermuted, Arrangement::kStrided}) {
        Replayer replayer(device);
        Trial trial(Device::cpu(), dtype, arrangement);
        trial.context.observer = &replayer;
        absl::Status status = run(trial);
        status.Update(replayer.status);
        if (status.ok()) continue;
        failures.push_back(concat(name, ", ", dtype, ", ", arrangement, ": ", status.message()));
      }
    }
  }
  return failures;
}

}  // namespace sconce::test
