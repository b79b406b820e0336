// Passes that make new weights from constant ones. Where there is no room, they change nothing.
#include <algorithm>
#include <bit>

#include "sconce/devices/gpu/plan/passes.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce::gpu {
namespace {

// Larger layers take far longer than their launches, and a stack is a second copy of their weights.
constexpr int64_t kLargestStackedWeight = int64_t{1} << 21;
constexpr size_t kMostSiblings = 4;

enum LayerInput : uint8_t { kX, kWeight, kBias };

// Its bias may be undefined.
struct Weights {
  Tensor weight;
  Tensor bias;
};

bool is_constant_or_absent(const Graph& graph, const View& view) {
  return !view.defined() || graph.is_constant(view);
}

// What `make` gives for the tensors of these constants, of which the first is a weight.
absl::StatusOr<Weights> derive(const Graph& graph, absl::Span<const View> constants, plan::Key key,
                               absl::FunctionRef<absl::StatusOr<Weights>(Tensors)> make) {
  std::vector<Tensor> tensors(constants.size());
  for (size_t i = 0; i < constants.size(); ++i) {
    if (constants[i].defined()) {
      SCONCE_ASSIGN_OR_RETURN(tensors[i],
                              constants[i].in(graph.buffers[constants[i].buffer].constant));
    }
    plan::add_to_key(key, tensors[i]);
  }
  plan::Weight* const home = plan::Weight::find(*tensors[0].storage());
  if (const auto kept = home == nullptr ? nullptr : home->find_derived(key))
    return *static_cast<const Weights*>(kept.get());
  const MemoryBudget::Scope cached(MemoryBudget::current(), MemoryBudget::Use::kCached);
  SCONCE_ASSIGN_OR_RETURN(Weights made, make(tensors));
  if (home != nullptr) {
    home->keep(plan::Weight::Derived::kPacked, std::move(key), std::make_shared<Weights>(made),
               made.weight.storage()->size());
  }
  return made;
}

View add_constant(Graph& graph, const Tensor& tensor) {
  if (!tensor.defined()) return {};
  graph.buffers.push_back({tensor.storage()->size(), tensor.storage()});
  return View::of(tensor, static_cast<int>(graph.buffers.size() - 1));
}

// Those in which a convolution reads its weight fastest.
Shape best_weight_strides(const Node& node) {
  const View& y = node.outputs[0];
  const View& weight = node.inputs[kWeight];
  if (plan::has_strides(y, contiguous_strides(y.sizes))) return weight.strides;
  Shape strides = channels_last_strides(weight.sizes);
  if (suits_library(*node.as<prim::Convolution>(), weight.sizes)) return strides;
  // Neighbouring threads give neighbouring channels.
  for (int64_t& stride : strides) stride *= weight.sizes[0];
  strides[0] = 1;
  return strides;
}

// `given` has the convolution's weight and bias, and then the norm's inputs after its first.
absl::StatusOr<Weights> fold(Gpu& gpu, const prim::Normalize& norm, Tensors given,
                             Ints weight_strides) {
  const Tensor& weight = given[0];
  const DType dtype = weight.dtype();
  SCONCE_ASSIGN_OR_RETURN(const Tensor zeros, gpu.scratch({weight.size(0)}, working_dtype(dtype)));
  SCONCE_RETURN_IF_ERROR(run(gpu, prim::Fill{0}, {}, {zeros}));
  const auto normalized = [&](const Tensor& x, const Tensor& shift, const Tensor& mean,
                              Ints strides) -> absl::StatusOr<Tensor> {
    Shape sizes(x.dim(), 1);
    sizes[0] = x.size(0);
    std::vector<Tensor> inputs = {x};
    for (const Tensor& vector : {given[2], shift, mean, given[5]}) {
      if (!vector.defined()) continue;
      SCONCE_ASSIGN_OR_RETURN(inputs.emplace_back(),
                              view(vector, sizes, contiguous_strides(sizes)));
    }
    SCONCE_ASSIGN_OR_RETURN(Tensor y, gpu.scratch(x.sizes(), dtype, strides));
    SCONCE_RETURN_IF_ERROR(
        run(gpu, channel_program(norm, dtype, given[2].defined(), shift.defined()), inputs, {y}));
    return y;
  };
  Weights folded;
  SCONCE_ASSIGN_OR_RETURN(folded.weight, normalized(weight, {}, zeros, weight_strides));
  SCONCE_ASSIGN_OR_RETURN(
      folded.bias, normalized(given[1].defined() ? given[1] : zeros, given[3], given[4], {1}));
  return folded;
}

// The one matrix that a product's b repeats, or an undefined view.
View shared_matrix(View b) {
  const size_t batch = b.sizes.size() - 2;
  for (size_t d = 0; d < batch; ++d) {
    if (b.sizes[d] != 1 && b.strides[d] != 0) return {};
  }
  b.sizes.erase(b.sizes.begin(), b.sizes.end() - 2);
  b.strides.erase(b.strides.begin(), b.strides.end() - 2);
  return b;
}

// Its addend as one row, or an undefined view.
View shared_row(const View& addend) {
  View row = addend.defined() ? shared_matrix(addend) : View();
  if (!row.defined() || (row.sizes[0] != 1 && row.strides[0] != 0)) return {};
  row.sizes = {row.sizes[1]};
  row.strides = {1};
  return addend.strides.back() == 1 ? row : View();
}

bool can_be_stacked(const Graph& graph, const Uses& uses, const Node& node) {
  if (!node.is(Primitive::kMatmul) || !uses.is_value(node.outputs[0]) ||
      node.outputs[0].sizes.size() >= Walk::kMaxRank)
    return false;
  const View matrix = shared_matrix(node.inputs[kWeight]);
  const auto keeps_dtype = [&](int reader) {
    return std::ranges::all_of(graph.nodes[reader].inputs, [&](const View& input) {
      return input.buffer != node.outputs[0].buffer || input.dtype == node.outputs[0].dtype;
    });
  };
  return graph.is_constant(matrix) && plan::is_dense(matrix) &&
         plan::count_of(matrix) <= kLargestStackedWeight &&
         plan::has_strides(node.inputs[kX], contiguous_strides(node.inputs[kX].sizes)) &&
         (!node.inputs[kBias].defined() || graph.is_constant(shared_row(node.inputs[kBias]))) &&
         std::ranges::all_of(uses.readers(node.outputs[0].buffer), keeps_dtype);
}

// Copies every second one, from the first, into a new tensor with one more dimension.
absl::StatusOr<Tensor> stack_alternate(Gpu& gpu, Tensors all) {
  const Tensor& model = all[0];
  if (!model.defined()) return model;
  const int64_t count = divide_up(std::ssize(all), 2);
  SCONCE_ASSIGN_OR_RETURN(Tensor stack, gpu.scratch({count, model.numel()}, model.dtype()));
  for (int64_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor place,
                            view(stack, model.sizes(), model.strides(), i * model.numel()));
    SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, {all[2 * i]}, {place}));
  }
  return stack;
}

// `view` once for each sibling, `step` apart, in the place of `holder`.
View repeated(View view, int64_t count, int64_t step, const View& holder) {
  view.sizes.insert(view.sizes.begin(), count);
  view.strides.insert(view.strides.begin(), step);
  view.buffer = holder.buffer;
  view.offset = holder.offset;
  return view;
}

void stack(Graph& graph, const Uses& uses, Gpu& gpu, absl::Span<Node* const> siblings) {
  std::vector<View> constants;
  for (const Node* node : siblings) {
    constants.insert(constants.end(),
                     {shared_matrix(node->inputs[kWeight]), shared_row(node->inputs[kBias])});
  }
  const absl::StatusOr<Weights> stacked =
      derive(graph, constants, {}, [&](Tensors all) -> absl::StatusOr<Weights> {
        Weights made;
        SCONCE_ASSIGN_OR_RETURN(made.weight, stack_alternate(gpu, all));
        SCONCE_ASSIGN_OR_RETURN(made.bias, stack_alternate(gpu, all.subspan(1)));
        return made;
      });
  if (!stacked.ok()) return;

  Node& first = *siblings[0];
  const int64_t count = std::ssize(siblings);
  const int64_t elements = plan::count_of(first.outputs[0]);
  const View results = graph.add_temporary(first.outputs[0].dtype, {count * elements}, {1});
  for (int64_t i = 0; i < count; ++i) {
    const int buffer = siblings[i]->outputs[0].buffer;
    for (const int reader : uses.readers(buffer)) {
      for (View& input : graph.nodes[reader].inputs) {
        if (input.buffer != buffer) continue;
        input.buffer = results.buffer;
        input.offset += i * elements;
      }
    }
    siblings[i]->is_removed = i > 0;
  }
  std::vector<View>& inputs = first.inputs;
  inputs[kX] = repeated(inputs[kX], count, 0, inputs[kX]);
  inputs[kWeight] = repeated(inputs[kWeight], count, stacked->weight.stride(0),
                             add_constant(graph, stacked->weight));
  if (inputs[kBias].defined())
    inputs[kBias] =
        repeated(inputs[kBias], count, stacked->bias.stride(0), add_constant(graph, stacked->bias));
  first.outputs[0] = repeated(first.outputs[0], count, elements, results);
}

}  // namespace

void fold_batch_norms(Graph& graph, Gpu& gpu) {
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& node = graph.nodes[i];
    const int next = node.is(Primitive::kConvolution) ? uses.only_reader(node.outputs[0]) : -1;
    if (next < 0 || !graph.nodes[next].is(Primitive::kNormalize)) continue;
    Node& reader = graph.nodes[next];
    const prim::Normalize norm = *reader.as<prim::Normalize>();
    std::vector<View> constants = {node.inputs[kWeight], node.inputs[kBias]};
    constants.insert(constants.end(), reader.inputs.begin() + 1, reader.inputs.end());
    if (norm.kind != prim::Normalize::kChannels || node.as<prim::Convolution>()->transposed ||
        node.exactness != Exactness::kWithinRounding ||
        !plan::is_same_view(reader.inputs[0], node.outputs[0]) || !plan::is_dense(constants[0]) ||
        (constants[1].defined() && !plan::has_strides(constants[1], {1})) ||
        !uses.can_move(node, i, next) || !std::ranges::all_of(constants, [&](const View& view) {
          return is_constant_or_absent(graph, view);
        })) {
      continue;
    }
    const Shape strides = best_weight_strides(node);
    plan::Key key(strides.begin(), strides.end());
    key.push_back(std::bit_cast<int64_t>(norm.epsilon));
    const absl::StatusOr<Weights> folded =
        derive(graph, constants, std::move(key),
               [&](Tensors given) { return fold(gpu, norm, given, strides); });
    if (!folded.ok()) continue;
    node.inputs = {node.inputs[kX], add_constant(graph, folded->weight),
                   add_constant(graph, folded->bias)};
    node.outputs = {reader.outputs[0]};
    reader = node;
    node.is_removed = true;
  }
  graph.erase_removed_nodes();
}

void lay_out_weights(Graph& graph, Gpu& gpu) {
  for (Node& node : graph.nodes) {
    if (!node.is(Primitive::kConvolution) || !graph.is_constant(node.inputs[kWeight])) continue;
    View& weight = node.inputs[kWeight];
    const Shape strides = best_weight_strides(node);
    if (plan::count_of(weight) == 0 || plan::has_strides(weight, strides)) continue;
    const absl::StatusOr<Weights> moved =
        derive(graph, {weight}, plan::Key(strides.begin(), strides.end()),
               [&](Tensors given) -> absl::StatusOr<Weights> {
                 SCONCE_ASSIGN_OR_RETURN(const Tensor copy,
                                         gpu.scratch(weight.sizes, weight.dtype, strides));
                 SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, given, {copy}));
                 return Weights{copy};
               });
    if (moved.ok()) weight = add_constant(graph, moved->weight);
  }
}

void stack_sibling_products(Graph& graph, Gpu& gpu) {
  const Uses uses(graph);
  const size_t known_buffers = graph.buffers.size();
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& first = graph.nodes[i];
    if (!can_be_stacked(graph, uses, first) || first.inputs[kX].buffer >= known_buffers) continue;
    const View& x = first.inputs[kX];
    const Uses::Nodes& readers = uses.readers(x.buffer);
    std::vector<Node*> siblings = {&first};
    const size_t later = std::ranges::upper_bound(readers, i) - readers.begin();
    for (const int reader : absl::MakeSpan(readers).subspan(later, kMostSiblings - 1)) {
      Node& other = graph.nodes[reader];
      if (can_be_stacked(graph, uses, other) && plan::is_same_view(other.inputs[kX], x) &&
          uses.is_unchanged(x.buffer, i, reader) &&
          plan::is_laid_out_alike(other.inputs[kWeight], first.inputs[kWeight]) &&
          other.inputs[kBias].defined() == first.inputs[kBias].defined()) {
        siblings.push_back(&other);
      }
    }
    if (siblings.size() > 1) stack(graph, uses, gpu, siblings);
  }
  graph.erase_removed_nodes();
}

}  // namespace sconce::gpu
