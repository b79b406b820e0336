#include "sconce/devices/cpu/plan/row_split.h"

#include <algorithm>
#include <numeric>

#include "sconce/devices/plan/index_check.h"
#include "sconce/devices/prim/addressing.h"

namespace sconce::cpu::plan {
namespace {

constexpr int64_t kWhole = RowSplit::kWhole;

// Each block of rows reads a weight again, so that must stay near.
constexpr size_t kMostBytesOfAWeight = size_t{512} << 10;

int64_t rank_of(const View& view) { return std::ssize(view.sizes); }

// The rank if there is none.
int64_t first_long_dim(const View& view) {
  return std::ranges::find_if(view.sizes, [](int64_t size) { return size != 1; }) -
         view.sizes.begin();
}

int64_t outermost_dim(const View& view) {
  int64_t outermost = first_long_dim(view);
  for (int64_t d = outermost; d < rank_of(view); ++d) {
    if (view.sizes[d] != 1 && view.strides[d] > view.strides[outermost]) outermost = d;
  }
  return outermost;
}

// The dimension of `view` that broadcasts to `dim` of a shape of that rank.
int64_t broadcast_dim(const View& view, int64_t dim, int64_t rank) {
  const int64_t own = dim - (rank - rank_of(view));
  return own < 0 || own >= rank_of(view) || view.sizes[own] == 1 ? kWhole : own;
}

bool is_small_weight(const View& weight) {
  return product(Ints(weight.sizes).last(2)) * element_size(weight.dtype) <= kMostBytesOfAWeight;
}

std::optional<RowSplit> along(const Node& node, int64_t dim) {
  const int64_t rank = rank_of(node.outputs[0]);
  if (dim == rank) return std::nullopt;
  RowSplit split;
  for (const View& input : node.inputs) split.input_dims.push_back(broadcast_dim(input, dim, rank));
  for (const View& output : node.outputs)
    split.output_dims.push_back(output.defined() ? dim : kWhole);
  return split;
}

std::optional<RowSplit> split_product(const Node& node) {
  const View& y = node.outputs[0];
  const int64_t dim = first_long_dim(y);
  const bool is_wide = y.dtype == DType::kFloat32 || y.dtype == DType::kFloat64;
  if (!is_wide || dim >= rank_of(y) - 1 || !is_small_weight(node.inputs[1])) return std::nullopt;
  std::optional<RowSplit> split = along(node, dim);
  if (dim == rank_of(y) - 2) split->input_dims[1] = kWhole;
  return split;
}

std::optional<RowSplit> split_layer(const Node& node) {
  const absl::Span<const Layer> layers = layers_of(node);
  const Layer& layer = layers[0];
  const View& x = node.inputs[LayerChain::kX];
  const View& y = node.outputs[0];
  if (node.primitive != Primitive::kMatmul || layers.size() > 1 ||
      layer.batch * layer.height.outputs > 1 || layer.width.outputs == 1 ||
      layer.weight.numel() * sizeof(float) > kMostBytesOfAWeight)
    return std::nullopt;
  const int64_t dim = outermost_dim(y);
  const bool has_residual = node.inputs[LayerChain::kResidual].defined();
  return RowSplit{{first_long_dim(x), has_residual ? dim : kWhole, kWhole}, {dim}};
}

std::optional<RowSplit> split_indexing(const Node& node) {
  const prim::Addressing addressing = *sconce::plan::addressing_of(node.launch({}, {}));
  const bool scatters = node.primitive == Primitive::kScatter;
  const View& selection = scatters ? node.inputs[0] : node.outputs[0];
  const View& table = scatters ? node.outputs[0] : node.inputs[0];
  const int64_t dim = first_long_dim(selection);
  // A scatter converts the whole of a narrower table.
  if (dim == rank_of(selection) ||
      (scatters && table.dtype != DType::kFloat32 && table.dtype != DType::kFloat64))
    return std::nullopt;
  int64_t table_dim = kWhole;
  for (int64_t d = 0; d <= dim && !prim::has_dim(addressing.index_only_dims, dim); ++d) {
    if (prim::has_dim(addressing.index_only_dims, d)) continue;
    do ++table_dim;
    while (prim::has_dim(addressing.indexed_dims, table_dim));
  }
  if (table_dim != kWhole && table.sizes[table_dim] != selection.sizes[dim]) return std::nullopt;
  if (scatters && table_dim == kWhole && node.as<prim::Scatter>()->combine != prim::Combine::kAdd)
    return std::nullopt;
  RowSplit split = {{scatters ? dim : table_dim}, {scatters ? table_dim : dim}};
  for (const View& index : absl::MakeSpan(node.inputs).subspan(1)) {
    if (!sconce::plan::is_quick_to_check(index.sizes, index.strides, selection.sizes))
      return std::nullopt;
    split.input_dims.push_back(
        broadcast_dim(index, dim, rank_of(selection) - addressing.trailing_dims));
  }
  return split;
}

std::optional<RowSplit> choose_dims(const Node& node) {
  if (node.fusion != nullptr) return split_layer(node);
  switch (node.primitive) {
    case Primitive::kCopy:
    case Primitive::kFill:
    case Primitive::kElementwise:
      return can_fail(node.launch({}, {})) ? std::nullopt
                                           : along(node, outermost_dim(node.outputs[0]));
    case Primitive::kReduce:
      return along(node, first_long_dim(node.outputs[0]));
    case Primitive::kMatmul:
      return split_product(node);
    case Primitive::kGather:
    case Primitive::kScatter:
      return split_indexing(node);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<RowSplit> split_by_rows(const Node& node) {
  std::optional<RowSplit> split = choose_dims(node);
  if (!split) return split;
  if (node.fusion != nullptr) split->rows = layers_of(node)[0].width.outputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (const int64_t dim = split->input_dims[i]; dim != kWhole)
      split->rows = std::gcd(split->rows, node.inputs[i].sizes[dim]);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const int64_t dim = split->output_dims[i];
    if (dim == kWhole) continue;
    if (!keeps_rows_apart(node.outputs[i], dim)) return std::nullopt;
    split->rows = std::gcd(split->rows, node.outputs[i].sizes[dim]);
  }
  return split;
}

int64_t extent_along(const View& view, int64_t dim) {
  return view.sizes[dim] * view.strides[dim] * static_cast<int64_t>(element_size(view.dtype));
}

bool keeps_rows_apart(const View& view, int64_t dim) {
  int64_t last = view.offset;
  for (int64_t d = 0; d < rank_of(view); ++d)
    last += d == dim ? 0 : (view.sizes[d] - 1) * view.strides[d];
  return last < view.strides[dim];
}

}  // namespace sconce::cpu::plan
