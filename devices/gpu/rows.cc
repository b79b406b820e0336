// Primitives in which a team of threads works along each row.
#include <algorithm>
#include <cmath>

#include "sconce/devices/gpu/call.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

using prim::Elementwise;
using prim::Normalize;
using prim::Reduce;

constexpr int64_t kMostShareOfPart = 256;
constexpr int64_t kWordsInTotal = 3;  // At most, in reduce.cl's Total.

// A reduction in the words of reduce.cl.
struct Recipe {
  enum Start : uint8_t { kAsIs, kTruth, kMagnitude, kSquare, kPower };
  enum Merging : uint8_t { kSum, kProduct, kLeast, kGreatest, kMoments };
  enum Finish : uint8_t { kKeep, kDivide, kSquareRoot, kRoot };

  Start start;
  Merging merging;
  Finish finish = kKeep;
  double parameter = 0;
};

Recipe recipe_for(const Reduce& reduce, double count) {
  using enum Recipe::Start;
  using enum Recipe::Merging;
  using enum Recipe::Finish;
  const double p = reduce.parameter;
  switch (reduce.op) {
    case Reduce::kSum:
      return {kAsIs, kSum};
    case Reduce::kMean:
      return {kAsIs, kSum, kDivide, count};
    case Reduce::kProd:
      return {kAsIs, kProduct};
    case Reduce::kMin:
    case Reduce::kArgMin:
      return {kAsIs, kLeast};
    case Reduce::kMax:
    case Reduce::kArgMax:
      return {kAsIs, kGreatest};
    case Reduce::kAny:
      return {kTruth, kGreatest};
    case Reduce::kAll:
      return {kTruth, kLeast};
    case Reduce::kVariance:
      return {kAsIs, kMoments, kDivide, std::max(count - p, 0.0)};
    case Reduce::kNorm:
      break;
  }
  if (p == 0) return {kTruth, kSum};
  if (p == 1) return {kMagnitude, kSum};
  if (p == 2) return {kSquare, kSum, kSquareRoot};
  if (std::isinf(p)) return {kMagnitude, p > 0 ? kGreatest : kLeast};
  return {kPower, kSum, kRoot, p};
}

Tensor output_or_none(const Launch& launch, size_t k) {
  return k < launch.outputs.size() ? launch.outputs[k] : Tensor();
}

// For contiguous tensors, whose rows lie along `dim`.
absl::Status run_along(Call& call, const Tensor& x, int64_t dim) {
  const int64_t length = x.size(dim);
  const int64_t inner = product(x.sizes().subspan(dim + 1));
  return call.divisor("inner", inner).run_parts(x.numel() / length, length, inner > 1);
}

absl::Status normalize_channels(Gpu& gpu, const Launch& launch) {
  const Tensor& x = launch.inputs[0];
  const Shape sizes = channel_shape(x.sizes());
  absl::InlinedVector<Tensor, 5> inputs = {x};
  for (const Tensor& vector : launch.inputs.subspan(1)) {
    if (!vector.defined()) continue;
    SCONCE_ASSIGN_OR_RETURN(inputs.emplace_back(), view(vector, sizes, contiguous_strides(sizes)));
  }
  return run(gpu,
             channel_program(*launch.as<Normalize>(), x.dtype(), launch.inputs[1].defined(),
                             launch.inputs[2].defined()),
             inputs, launch.outputs.first(1));
}

}  // namespace

absl::Status run_reduce(Gpu& gpu, const Launch& launch) {
  const Reduce& reduce = *launch.as<Reduce>();
  const Tensor& x = launch.inputs[0];
  const Tensor& y = launch.outputs[0];
  const Tensor second = output_or_none(launch, 1);
  const bool has_positions = reduce.op == Reduce::kArgMin || reduce.op == Reduce::kArgMax;

  Shape reduced_sizes = to_shape(x.sizes());
  for (int64_t d = 0; d < x.dim(); ++d) reduced_sizes[d] /= y.size(d);
  const Shape strides = to_shape(x.strides());
  const Walk kept(y.sizes(), {&strides, 1});
  const Walk reduced(reduced_sizes, {&strides, 1},
                     has_positions ? Walk::kRowMajor : Walk::kAsFirstLies);
  const int64_t results = y.numel();
  const int64_t length = reduced.count();
  const Recipe recipe = recipe_for(reduce, static_cast<double>(length));

  const bool is_interleaved =
      kept.first_stride(0).value_or(INT64_MAX) < reduced.first_stride(0).value_or(INT64_MAX);
  const int64_t team = choose_team(results, length, is_interleaved);
  const int64_t share = std::clamp(x.numel() / kThreadsToFill, kLeastShareOfPart, kMostShareOfPart);
  const int64_t parts = divide_up(length, team * share);
  Tensor partial;
  if (parts > 1) {
    SCONCE_ASSIGN_OR_RETURN(partial, gpu.scratch({parts, results, kWordsInTotal}, DType::kInt64));
  }

  const auto pass = [&](bool reads_partial, int64_t count, int64_t pieces, int64_t threads,
                        bool interleaves) {
    return Call(gpu, "reduce", x.dtype(), results * count)
        .tensor("x", x)
        .tensor("y", y)
        .tensor("means", has_positions ? Tensor() : second)
        .has("means", has_positions ? Tensor() : second)
        .buffer("positions", has_positions ? second : Tensor())
        .has("positions", has_positions ? second : Tensor())
        .buffer("partial", partial)
        .choice("READS_PARTIAL", reads_partial)
        .walk("kept", kept)
        .walk("reduced", reduced)
        .choice("START", recipe.start)
        .choice("MERGING", recipe.merging)
        .index("finish", recipe.finish)
        .number("parameter", recipe.parameter)
        .divisor("results", results)
        .index("length", count)
        .index("part", divide_up(count, pieces))
        .run_teams(results * pieces, threads, interleaves);
  };
  SCONCE_RETURN_IF_ERROR(pass(false, length, parts, team, is_interleaved));
  return parts == 1 ? absl::OkStatus()
                    : pass(true, parts, 1, choose_team(results, parts, true), true);
}

absl::Status run_scan(Gpu& gpu, const Launch& launch) {
  const prim::Scan& scan = *launch.as<prim::Scan>();
  const Tensor& x = launch.inputs[0];
  const Tensor positions = output_or_none(launch, 1);
  Call call(gpu, "scan", x.dtype());
  call.tensor("x", x)
      .tensor("y", launch.outputs[0])
      .buffer("positions", positions)
      .has("positions", positions)
      .index("op", scan.op);
  return run_along(call, x, scan.dim);
}

absl::Status run_softmax(Gpu& gpu, const Launch& launch) {
  const prim::Softmax& softmax = *launch.as<prim::Softmax>();
  const Tensor& x = launch.inputs[0];
  Call call(gpu, "softmax", x.dtype(), x.numel());
  call.tensor("x", x).tensor("y", launch.outputs[0]).choice("FORM", softmax.form);
  return run_along(call, x, softmax.dim);
}

Elementwise channel_program(const Normalize& normalize, DType dtype, bool has_weight,
                            bool has_bias) {
  using enum prim::Opcode;
  Elementwise program = {.dtype = dtype, .constant_count = 1, .constants = {normalize.epsilon}};
  const auto step = [&program](prim::Opcode opcode, uint8_t a, uint8_t b) -> uint8_t {
    program.steps[program.step_count] = {opcode, {a, b, a}};
    return Elementwise::kFirstStep + program.step_count++;
  };
  const uint8_t mean = 1 + has_weight + has_bias;
  const uint8_t variance = step(kAdd, mean + 1, Elementwise::kFirstConstant);
  const uint8_t deviation = step(kSqrt, variance, variance);
  uint8_t y = step(kDivide, step(kSubtract, 0, mean), deviation);
  if (has_weight) y = step(kMultiply, y, 1);
  if (has_bias) step(kAdd, y, mean - 1);
  return program;
}

Shape channel_shape(Ints sizes) {
  Shape shape(sizes.size() - 1, 1);
  shape[0] = sizes[1];
  return shape;
}

absl::Status run_normalize(Gpu& gpu, const Launch& launch) {
  const Normalize& normalize = *launch.as<Normalize>();
  if (normalize.kind == Normalize::kChannels) return normalize_channels(gpu, launch);

  const Tensor& x = launch.inputs[0];
  const Tensor means = output_or_none(launch, 1);
  const Tensor scales = output_or_none(launch, 2);
  const bool has_groups = normalize.kind == Normalize::kGroups;
  const bool is_planar = has_groups && x.is_contiguous();
  const int64_t positions = has_groups ? product(x.sizes().subspan(2)) : 1;
  const int64_t length = normalize.size * positions;
  const int64_t run = is_planar ? positions : normalize.size;
  const int64_t rows = std::max(
      length == 0 ? 0 : x.numel() / length,
      std::max(means.defined() ? means.numel() : 0, scales.defined() ? scales.numel() : 0));
  return Call(gpu, "normalize", x.dtype(), x.numel())
      .tensor("x", x)
      .tensor("y", launch.outputs[0])
      .buffer("weight", launch.inputs[1])
      .has("weight", launch.inputs[1])
      .buffer("bias", launch.inputs[2])
      .has("bias", launch.inputs[2])
      .buffer("means", means)
      .has("means", means)
      .buffer("scales", scales)
      .has("scales", scales)
      .choice("HAS_MEAN", normalize.kind != Normalize::kRootMeanSquare)
      .number("epsilon", normalize.epsilon)
      .divisor("run", run)
      .choice("IS_ONE_RUN", run == length)
      .index("pitch", has_groups && !is_planar ? x.size(1) : run)
      .choice("RUNS_ARE_CHANNELS", is_planar)
      .divisor("groups", has_groups && normalize.size > 0 ? x.size(1) / normalize.size : 1)
      .index("group_step", is_planar ? length : normalize.size)
      .index("channels", normalize.size)
      .run_parts(rows, length, false);
}

}  // namespace sconce::gpu
