#include "sconce/devices/prim/attention.h"

#include <algorithm>

#include "sconce/devices/gpu/call.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

// A group's tile in attention.cl.
constexpr int64_t kQueries = 32;
constexpr int64_t kKeys = 64;

// And in tensor_core_attention.cl, which reads rows in pieces of 16 bytes.
constexpr int64_t kTensorCoreQueries = 128;
constexpr int64_t kMostTensorCoreDepth = 128;
constexpr int64_t kDepthStep = 32;
constexpr int64_t kHalvesInPiece = 8;

// Libraries need the scores in memory, and the kernel does not.
constexpr int64_t kMostStoredScores = int64_t{1} << 28;

enum Input : uint8_t { kQuery, kKey, kValue, kMask };

Call call_with_scores(Gpu& gpu, Call::Name kernel, const Launch& launch, int64_t work) {
  const prim::Attention& attention = *launch.as<prim::Attention>();
  const Tensor& mask = launch.inputs[kMask];
  const Tensor& y = launch.outputs[0];
  constexpr int64_t kNoSteps[4] = {};
  return Call(gpu, kernel, y.dtype(), work)
      .buffer("mask", mask)
      .has("mask", mask)
      .indices("mask_steps", mask.defined() ? mask.strides() : kNoSteps)
      .choice("MASK_REPLACES", attention.mask_replaces)
      .index("gives_nan", attention.gives_nan)
      .choice("CAUSAL", attention.causal)
      .number("scale", attention.scale)
      .index("heads", y.size(1))
      .index("queries", y.size(2))
      .index("keys", launch.inputs[kKey].size(2));
}

// With one step from each head's matrix to the next, across samples too.
absl::StatusOr<Tensor> as_matrices(Gpu& gpu, const Tensor& x) {
  if (x.stride(3) == 1 && (x.size(0) == 1 || x.stride(0) == x.size(1) * x.stride(1))) return x;
  SCONCE_ASSIGN_OR_RETURN(Tensor copy, gpu.scratch(x.sizes(), x.dtype()));
  SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, {x}, {copy}));
  return copy;
}

Product::Operand operand_of(const Tensor& x) {
  return {address_of(x), x.stride(1), x.stride(2), x.stride(3)};
}

bool gains_by_tensor_cores(Gpu& gpu, const Launch& launch) {
  const Tensor& query = launch.inputs[kQuery];
  const Tensor& key = launch.inputs[kKey];
  const DType dtype = query.dtype();
  const double multiplications =
      static_cast<double>(query.numel()) * static_cast<double>(key.size(2));
  return (element_size(dtype) == 2 || (dtype == DType::kFloat32 && gpu.allows_tf32())) &&
         key.size(1) == query.size(1) &&
         multiplications >= static_cast<double>(gpu.tuning().library_attention_from) &&
         multiplications / static_cast<double>(query.size(3)) <= kMostStoredScores &&
         gpu.can_multiply({dtype, 1, 1, 1, 1, {}, {}, 0, dtype});
}

// Returns whether a library has taken both products.
absl::StatusOr<bool> attend_in_library(Gpu& gpu, const Launch& launch) {
  const Tensor& y = launch.outputs[0];
  const DType dtype = y.dtype();
  SCONCE_ASSIGN_OR_RETURN(const Tensor query, as_matrices(gpu, launch.inputs[kQuery]));
  SCONCE_ASSIGN_OR_RETURN(const Tensor key, as_matrices(gpu, launch.inputs[kKey]));
  SCONCE_ASSIGN_OR_RETURN(const Tensor value, as_matrices(gpu, launch.inputs[kValue]));
  const int64_t matrices = y.size(0) * y.size(1), queries = y.size(2), keys = key.size(2);
  const Shape sizes = {y.size(0), y.size(1), queries, keys};
  SCONCE_ASSIGN_OR_RETURN(const Tensor products, gpu.scratch(sizes, DType::kFloat32));
  SCONCE_ASSIGN_OR_RETURN(const Tensor weights, gpu.scratch(sizes, dtype));
  SCONCE_ASSIGN_OR_RETURN(const Tensor results,
                          y.is_contiguous() ? y : gpu.scratch(y.sizes(), dtype));

  Product::Operand transposed_key = operand_of(key);
  std::swap(transposed_key.row_step, transposed_key.column_step);
  SCONCE_ASSIGN_OR_RETURN(
      bool has_run,
      gpu.multiply({dtype, matrices, queries, keys, key.size(3), operand_of(query), transposed_key,
                    address_of(products), DType::kFloat32, gpu.allows_tf32()}));
  if (!has_run) return false;
  SCONCE_RETURN_IF_ERROR(
      call_with_scores(gpu, "attention_weights", launch, weights.numel())
          .buffer("products", products)
          .tensor("weights", weights)
          .run_teams(matrices * queries, choose_team(matrices * queries, keys, false), false));
  SCONCE_ASSIGN_OR_RETURN(
      has_run, gpu.multiply({dtype, matrices, queries, y.size(3), keys, operand_of(weights),
                             operand_of(value), address_of(results), dtype, gpu.allows_tf32()}));
  if (has_run && !y.is_contiguous()) SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, {results}, {y}));
  return has_run;
}

// For a kernel that does all of it.
Call call_with_tensors(Gpu& gpu, Call::Name kernel, const Launch& launch, int64_t work) {
  const Tensor& query = launch.inputs[kQuery];
  const Tensor& key = launch.inputs[kKey];
  const Tensor& y = launch.outputs[0];
  return call_with_scores(gpu, kernel, launch, work)
      .tensor("query", query)
      .indices("query_steps", query.strides())
      .tensor("key", key)
      .indices("key_steps", key.strides())
      .tensor("value", launch.inputs[kValue])
      .indices("value_steps", launch.inputs[kValue].strides())
      .tensor("y", y)
      .indices("y_steps", y.strides())
      .index("sharing", y.size(1) / key.size(1))
      .index("depth", key.size(3));
}

bool suits_tensor_core_kernel(const Gpu& gpu, const Launch& launch) {
  const Tensor& y = launch.outputs[0];
  const auto has_whole_pieces = [&y](const Tensor& x) {
    int64_t steps = x.size(3) | static_cast<int64_t>(address_of(x) / 2);
    for (int64_t d = 0; d < 3; ++d) steps |= x.size(d) > 1 ? x.stride(d) : 0;
    return x.size(3) == y.size(3) && x.stride(3) == 1 && steps % kHalvesInPiece == 0;
  };
  return gpu.traits().has_tensor_cores && element_size(y.dtype()) == 2 &&
         y.size(3) <= kMostTensorCoreDepth && has_whole_pieces(y) &&
         std::ranges::all_of(launch.inputs.first(kMask), has_whole_pieces);
}

}  // namespace

absl::Status run_attention(Gpu& gpu, const Launch& launch) {
  const Tensor& y = launch.outputs[0];
  const int64_t heads = y.size(0) * y.size(1);
  if (suits_tensor_core_kernel(gpu, launch)) {
    return call_with_tensors(gpu, "tensor_core_attention", launch, Call::kAlwaysTailored)
        .define("QUERIES", kTensorCoreQueries)
        .define("DEPTH", divide_up(y.size(3), kDepthStep) * kDepthStep)
        .run_groups(heads * divide_up(y.size(2), kTensorCoreQueries));
  }
  if (gains_by_tensor_cores(gpu, launch)) {
    const absl::StatusOr<bool> has_run = attend_in_library(gpu, launch);
    if (has_run.ok() ? *has_run : !absl::IsResourceExhausted(has_run.status()))
      return has_run.status();
  }
  return call_with_tensors(gpu, "attention", launch, work_of(y, launch.inputs[kKey].size(2)))
      .define("QUERIES", kQueries)
      .define("KEYS", kKeys)
      .index("width", y.size(3))
      .run_groups(heads * divide_up(y.size(2), kQueries) * divide_up(y.size(3), kKeys));
}

}  // namespace sconce::gpu
