// The primitives behind the layers of a network.
#include <cmath>

#include "sconce/devices/conformance/cases.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/fft.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/quantized.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/status.h"

namespace sconce::conformance {
namespace {

using enum Primitive;
using prim::Fft;
using prim::Normalize;
using prim::Pool;

constexpr DType kComplexNumbers[] = {DType::kComplex64, DType::kComplex128};
constexpr DType kBytes[] = {DType::kUInt8};
constexpr DType kBytesOrFloats[] = {DType::kUInt8, DType::kFloat32};

Result multiply(Trial& t) {
  const struct {
    Shape a, b, addend;
  } shapes[] = {{{37, 67}, {67, 71}, {71}},
                {{1, 131}, {131, 67}, {1, 67}},
                {{67, 131}, {131}, {}},
                {{2, 3, 5, 19}, {3, 19, 7}, {}},
                {{3, 0}, {0, 5}, {5}}};
  const auto& [a_sizes, b_sizes, addend_sizes] = shapes[t.variant];
  const Tensor a = t.values(a_sizes);
  const Tensor b = t.values(b_sizes);
  return prim::matmul(t.context, a, b, addend_sizes.empty() ? Tensor() : t.values(addend_sizes));
}

Result convolve(Trial& t) {
  const struct {
    Shape x, weight;
    int64_t stride, padding, dilation, groups;
    bool transposed;
  } layers[] = {{{2, 5, 9, 11}, {19, 5, 3, 3}, 1, 1, 1, 1, false},
                {{2, 19, 5, 7}, {17, 19, 1, 1}, 1, 0, 1, 1, false},
                {{1, 19, 9, 11}, {19, 1, 3, 3}, 2, 1, 1, 19, false},
                {{1, 6, 9, 11}, {4, 3, 2, 3}, 2, 2, 2, 2, false},
                {{2, 3, 37}, {5, 3, 5}, 3, 2, 1, 1, false},
                {{1, 2, 4, 5, 6}, {3, 2, 2, 3, 3}, 1, 1, 1, 1, false},
                {{2, 4, 5, 6}, {4, 3, 3, 3}, 2, 1, 1, 2, true}};
  const auto& layer = layers[t.variant];
  const Tensor x = t.values(layer.x);
  const Tensor weight = t.values(layer.weight);
  const Tensor bias = t.values({layer.transposed ? weight.size(1) * layer.groups : weight.size(0)});
  return prim::convolution(t.context, x, weight, bias,
                           {.stride = {&layer.stride, 1},
                            .padding = {&layer.padding, 1},
                            .dilation = {&layer.dilation, 1},
                            .groups = layer.groups,
                            .transposed = layer.transposed});
}

// A linear layer if the weights are a matrix. The scales are powers of two, so rounding is exact.
Result run_integer_layer(Trial& t, const Tensor& x, const Tensor& weights, int64_t groups,
                         DType to) {
  Operands floats(t.device(), DType::kFloat32, Arrangement::kContiguous);
  const int64_t channels = weights.size(0);
  SCONCE_ASSIGN_OR_RETURN(
      const prim::PackedWeights packed,
      prim::pack_weights(t.context, {.values = weights,
                                     .scales = floats.listed({channels}, {0.5, 1}),
                                     .bias = floats.counting({channels}),
                                     .groups = groups}));
  const prim::IntegerLayer layer = {.input = {0.5, 1}, .output = {2, 100}};
  if (weights.dim() == 2) {
    return prim::quantized_linear(t.context, x, packed, weights.sizes(), layer, to);
  }
  return prim::quantized_convolution(t.context, x, packed, weights.sizes(),
                                     {.padding = {1}, .groups = groups}, layer, to);
}

Operands int8_operands(const Trial& t) {
  return {t.device(), DType::kInt8, Arrangement::kContiguous};
}

Result multiply_integers(Trial& t) {
  constexpr DType kResults[] = {DType::kFloat32, DType::kUInt8};
  return run_integer_layer(t, t.values({7, 37}), int8_operands(t).values({19, 37}), 1,
                           kResults[t.variant]);
}

Result convolve_integers(Trial& t) {
  constexpr int64_t kGroups[] = {1, 2, 18};
  const int64_t groups = kGroups[t.variant];
  return run_integer_layer(t, t.values({2, 18, 5, 7}),
                           int8_operands(t).values({18, 18 / groups, 3, 3}), groups, DType::kUInt8);
}

Result attend(Trial& t) {
  const int64_t key_heads = t.variant == 3 ? 2 : 4;
  const Tensor query = t.values({2, 4, 7, 19});
  const Tensor key = t.values({2, key_heads, 37, 19});
  const Tensor value = t.values({2, key_heads, 37, 5});
  // The second query sees no key at all.
  const Tensor mask = t.variant == 2 ? t.listed({7, 1}, {0, -INFINITY, 1}) : Tensor();
  return prim::attention(t.context, query, key, value, mask, {0.25, t.variant == 1});
}

Result recur(Trial& t) {
  constexpr int64_t kUnits = 19;
  const bool projects = t.variant == 4;
  const prim::Cell cell = projects ? prim::Cell::kLstm : t.choice<prim::Cell>();
  const int64_t gates = prim::gate_count(cell) * kUnits;
  const int64_t width = projects ? 5 : kUnits;
  prim::RecurrentPass passes[2];
  for (prim::RecurrentPass& pass : passes) {
    pass = {t.values({4, 3, gates}), t.values({gates, width}, -0.25, 0.25),
            t.values({gates}),       projects ? t.values({width, kUnits}, -0.25, 0.25) : Tensor(),
            t.values({3, width}),    cell == prim::Cell::kLstm ? t.values({3, kUnits}) : Tensor(),
            &pass != passes};
  }
  SCONCE_ASSIGN_OR_RETURN(const auto result, prim::recurrent(t.context, cell, passes));
  return result.output;
}

Result recur_known(Trial& t) {
  const prim::RecurrentPass pass = {.gates = t.counting({3, 1, 1}),
                                    .weight = t.listed({1, 1}, {2}),
                                    .hidden = t.counting({1, 1})};
  SCONCE_ASSIGN_OR_RETURN(const auto result, prim::recurrent(t.context, prim::Cell::kRelu, {pass}));
  return result.output;
}

Result pool_windows(Trial& t) {
  const Pool parameters = {.kind = t.variant < 2 ? Pool::Kind::kMax : Pool::Kind::kAverage,
                           .adaptive = t.variant == 4,
                           .counts_padding = t.variant == 3,
                           .axes = {{3, 2, 1}, {2, 1, 1}}};
  const Tensor x = t.values({2, 19, 10, 11});
  if (parameters.adaptive) return prim::pool(t.context, x, parameters, {3, 4});
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, prim::pooled_sizes(x, parameters, true));
  if (t.variant != 1) return prim::pool(t.context, x, parameters, sizes);
  SCONCE_ASSIGN_OR_RETURN(const auto both,
                          prim::pool_with_indices(t.context, x, parameters, sizes));
  return both.second;
}

Result resize(Trial& t) {
  using Filter = prim::Resample::Filter;
  const prim::Resample parameters = {.filter = t.variant < 4 ? t.choice<Filter>() : Filter::kLinear,
                                     .align_corners = t.variant == 4,
                                     .antialias = t.variant == 5};
  return prim::resample(t.context, t.values({2, 3, 7, 19}), parameters, {16, 8});
}

Result sample_grid(Trial& t) {
  const prim::GridSample parameters = {t.choice<prim::GridSample::Filter>(),
                                       t.choice<prim::GridSample::Padding>(), t.variant == 2};
  const Tensor x = t.values({2, 3, 7, 9});
  return prim::grid_sample(t.context, x, t.values({2, 5, 6, 2}, -1.25, 1.25), parameters);
}

Result normalize_sets(Trial& t) {
  const auto kind = t.choice<Normalize::Kind>();
  const Tensor x = t.values({2, 6, 5, 37});
  const int64_t count = kind < Normalize::kGroups ? 37 : 6;
  const prim::Affine affine = {t.values({count}), t.values({count})};
  if (kind == Normalize::kChannels) {
    const Tensor mean = t.values({count});
    return prim::normalize_channels(t.context, x, mean, t.values({count}, 0.5, 2), affine, 1e-5);
  }
  const Normalize parameters = {kind, kind == Normalize::kGroups ? 3 : count, 1e-5};
  SCONCE_ASSIGN_OR_RETURN(const auto result,
                          prim::normalize(t.context, parameters, x, affine, true));
  return result.values;
}

Result softmax_each_way(Trial& t) {
  const Tensor x = t.values({5, 131}, -60, 100);
  const auto form = t.choice<prim::Softmax::Form>();
  SCONCE_RETURN_IF_ERROR(prim::softmax(t.context, x, 0, form).status());
  return prim::softmax(t.context, x, 1, form);
}

constexpr Case kCases[] = {
    {kMatmul, "known", kNumbers,
     [](Trial& t) {
       return prim::matmul(t.context, t.counting({2, 3}), t.counting({3, 2}));
     },
     "22 28 49 64"},
    {kMatmul, "with a bias|one row|one column|batched|empty sum", kNumbers, multiply},

    {kConvolution, "known", kNumbers,
     [](Trial& t) {
       return prim::convolution(t.context, t.counting({1, 1, 3, 3}), t.counting({1, 1, 2, 2}),
                                t.counting({1}), {});
     },
     "38 48 68 78"},
    {kConvolution, "3 by 3|1 by 1|depthwise|dilated in groups|1-D|3-D|transposed", kFloats,
     convolve},

    {kQuantizedMatmul, "known", kBytes,
     [](Trial& t) {
       return run_integer_layer(t, t.counting({1, 3}), int8_operands(t).counting({2, 3}), 1,
                                DType::kFloat32);
     },
     "3 10.5"},
    {kQuantizedMatmul, "to float32|to uint8", kBytesOrFloats, multiply_integers},

    {kQuantizedConvolution, "known", kBytes,
     [](Trial& t) {
       return run_integer_layer(t, t.counting({1, 1, 3}), int8_operands(t).counting({1, 1, 3}), 1,
                                DType::kFloat32);
     },
     "1.75 3 2.25"},
    {kQuantizedConvolution, "3 by 3|in groups|depthwise", kBytes, convolve_integers},

    {kAttention, "known", kFloats,
     [](Trial& t) {
       const Tensor ones = t.listed({1, 1, 3, 2}, {1});
       return prim::attention(t.context, ones, ones, t.counting({1, 1, 3, 1}), {}, {1, true});
     },
     "1 1.5 2"},
    {kAttention, "plain|causal|masked|shared keys", kFloats, attend},

    {kRecurrent, "known", kFloats, recur_known, "3 8 19"},
    {kRecurrent, "tanh|relu|gru|lstm|projected lstm", kFloats, recur},

    {kPool, "known", kFloats,
     [](Trial& t) {
       const Pool parameters = {.kind = Pool::Kind::kAverage, .axes = {{2}, {2}}};
       return prim::pool(t.context, t.counting({1, 1, 3, 3}), parameters, {2, 2});
     },
     "3 4 6 7"},
    {kPool, "max|max with positions|average|average with padding|adaptive", kFloats, pool_windows},

    {kResample, "known", kFloats,
     [](Trial& t) {
       return prim::resample(t.context, t.counting({1, 1, 2}), {prim::Resample::Filter::kLinear},
                             {4});
     },
     "1 1.25 1.75 2"},
    {kResample, "nearest|nearest exact|linear|cubic|aligned corners|antialiased", kFloats, resize},

    {kGridSample, "known", kFloats,
     [](Trial& t) {
       const Tensor grid = t.listed({1, 1, 2, 2}, {0, 0, 1, -1});
       return prim::grid_sample(t.context, t.counting({1, 1, 2, 2}), grid, {.align_corners = true});
     },
     "2.5 2"},
    {kGridSample, "linear with zeros|nearest with a border|cubic reflected", kFloats, sample_grid},

    {kNormalize, "known", kFloats,
     [](Trial& t) -> Result {
       SCONCE_ASSIGN_OR_RETURN(
           const auto result,
           prim::normalize(t.context, {Normalize::kRows, 2, 0}, t.counting({2, 2}), {}));
       return result.values;
     },
     "-1 1 -1 1"},
    {kNormalize, "rows|root mean square|groups|channels", kFloats, normalize_sets},

    {kSoftmax, "known", kFloats,
     [](Trial& t) {
       const Tensor x = t.listed({2, 3}, {7, -INFINITY, 7, -INFINITY, -INFINITY, -INFINITY});
       return prim::softmax(t.context, x, 1, prim::Softmax::kSafe);
     },
     "0.5 0 0.5 0 0 0"},
    {kSoftmax, "plain|log", kFloats, softmax_each_way},

    {kFft, "known", kWideFloats,
     [](Trial& t) {
       return prim::fft(t.context, t.listed({4}, {4, 2, 1, 2}), 0,
                        {Fft::Kind::kFromReal, false, 4});
     },
     "9 3 1"},
    {kFft, "forward|inverse", kComplexNumbers,
     [](Trial& t) {
       return prim::fft(t.context, t.values({3, 37}), 1, {.inverse = t.variant == 1, .length = 37});
     }},
    {kFft, "from real, padded", kWideFloats,
     [](Trial& t) {
       return prim::fft(t.context, t.values({50, 3}), 0, {Fft::Kind::kFromReal, false, 64});
     }},
    {kFft, "to real", kComplexNumbers,
     [](Trial& t) {
       return prim::fft(t.context, t.values({3, 16}), 1, {Fft::Kind::kToReal, true, 30, 0.5});
     }},
};

}  // namespace

absl::Span<const Case> layer_cases() { return kCases; }

}  // namespace sconce::conformance
