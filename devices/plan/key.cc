#include "sconce/devices/plan/key.h"

#include <bit>
#include <type_traits>

#include "absl/hash/hash.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/quantized.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/resample.h"

namespace sconce::plan {
namespace {

// Inlined for each field of each primitive, it would take kilobytes.
[[gnu::noinline]] void add_words(Key& key, std::initializer_list<int64_t> words) {
  for (const int64_t word : words) key.push_back(word);
}

template <typename T>
void add_field(Key& key, const T& field) {
  if constexpr (std::is_array_v<T>) {
    for (const auto& item : field) add_field(key, item);
  } else if constexpr (std::is_same_v<T, Scalar>) {
    add_words(key,
              {static_cast<int64_t>(field.dtype()), field.to_int(),
               std::bit_cast<int64_t>(field.to_double()), std::bit_cast<int64_t>(field.imag())});
  } else if constexpr (std::is_same_v<T, prim::Pool::Axis>) {
    add_words(key, {field.kernel, field.stride, field.padding, field.dilation});
  } else if constexpr (std::is_same_v<T, prim::Addressing>) {
    const auto& [indexed_dims, index_only_dims, trailing_dims, wraps] = field;
    add_words(key, {static_cast<int64_t>(indexed_dims), static_cast<int64_t>(index_only_dims),
                    trailing_dims, wraps});
  } else if constexpr (std::is_same_v<T, double>) {
    add_words(key, {std::bit_cast<int64_t>(field)});
  } else {
    add_words(key, {static_cast<int64_t>(field)});
  }
}

template <typename... T>
void add(Key& key, const T&... fields) {
  (add_field(key, fields), ...);
}

void add_view(Key& key, int buffer, DType dtype, int64_t offset, Ints sizes, Ints strides) {
  add_words(key, {buffer, static_cast<int64_t>(dtype), offset, std::ssize(sizes)});
  for (size_t d = 0; d < sizes.size(); ++d) add_words(key, {sizes[d], strides[d]});
}

}  // namespace

bool has_key(Primitive primitive) {
  switch (primitive) {
    case Primitive::kRandom:
    case Primitive::kSort:
    case Primitive::kSearch:
    case Primitive::kCompact:
    case Primitive::kQuantizedMatmul:
    case Primitive::kGridSample:
    case Primitive::kFft:
    case Primitive::kHostRoutine:
      return false;
    default:
      return true;
  }
}

// Each struct is unpacked whole, so that a new field fails to compile here.
void add_to_key(Key& key, const Launch& launch) {
  add(key, launch.primitive, launch.reads_outputs);
  if (const auto* program = launch.as<prim::Elementwise>()) {
    const auto& [dtype, constant_count, step_count, steps, constants] = *program;
    add(key, dtype, constant_count, step_count);
    for (int i = 0; i < step_count; ++i) add(key, std::bit_cast<uint32_t>(steps[i]));
    for (int i = 0; i < constant_count; ++i) add(key, constants[i]);
  } else if (const auto* convolution = launch.as<prim::Convolution>()) {
    const auto& [stride, dilation, padding, groups, transposed] = *convolution;
    add(key, stride, dilation, padding, groups, transposed);
  } else if (const auto* fill = launch.as<prim::Fill>()) {
    const auto& [value] = *fill;
    add(key, value);
  } else if (const auto* sequence = launch.as<prim::Sequence>()) {
    const auto& [start, step] = *sequence;
    add(key, start, step);
  } else if (const auto* reduce = launch.as<prim::Reduce>()) {
    const auto& [op, parameter] = *reduce;
    add(key, op, parameter);
  } else if (const auto* scan = launch.as<prim::Scan>()) {
    const auto& [op, dim] = *scan;
    add(key, op, dim);
  } else if (const auto* gather = launch.as<prim::Gather>()) {
    const auto& [addressing] = *gather;
    add(key, addressing);
  } else if (const auto* scatter = launch.as<prim::Scatter>()) {
    const auto& [addressing, combine] = *scatter;
    add(key, addressing, combine);
  } else if (const auto* normalize = launch.as<prim::Normalize>()) {
    const auto& [kind, size, epsilon] = *normalize;
    add(key, kind, size, epsilon);
  } else if (const auto* softmax = launch.as<prim::Softmax>()) {
    const auto& [form, dim] = *softmax;
    add(key, form, dim);
  } else if (const auto* attention = launch.as<prim::Attention>()) {
    const auto& [scale, causal, gives_nan, mask_replaces] = *attention;
    add(key, scale, causal, gives_nan, mask_replaces);
  } else if (const auto* recurrent = launch.as<prim::Recurrent>()) {
    const auto& [cell, reverse] = *recurrent;
    add(key, cell, reverse);
  } else if (const auto* pool = launch.as<prim::Pool>()) {
    const auto& [kind, adaptive, counts_padding, divisor, axes] = *pool;
    add(key, kind, adaptive, counts_padding, divisor, axes);
  } else if (const auto* resample = launch.as<prim::Resample>()) {
    const auto& [filter, align_corners, antialias, scales] = *resample;
    add(key, filter, align_corners, antialias, scales);
  } else if (const auto* quantized = launch.as<prim::QuantizedConvolution>()) {
    const auto& [layer, taps, stride, dilation, spacing, padding, groups] = *quantized;
    const auto& [input, output, reduces_range, relu] = layer;
    add(key, input.scale, input.zero_point, output.scale, output.zero_point, reduces_range, relu,
        taps, stride, dilation, spacing, padding, groups);
  }
}

void add_to_key(Key& key, const Recording::View& view) {
  add_view(key, view.buffer, view.dtype, view.offset, view.sizes, view.strides);
}

void add_to_key(Key& key, const Storage& storage) {
  const Storage& source = storage.source();
  add_words(key, {static_cast<int64_t>(source.serial()), source.version()});
}

void add_to_key(Key& key, const Tensor& tensor) {
  if (!tensor.defined()) return add_to_key(key, Recording::View());
  add_view(key, 0, tensor.dtype(), tensor.storage_offset(), tensor.sizes(), tensor.strides());
  add_to_key(key, *tensor.storage());
}

uint64_t hash_of(const Key& key) { return absl::HashOf(key); }

}  // namespace sconce::plan
