// Makes one node of each band. A buffer that only its members use becomes its own, a block in size.
#include <map>

#include "sconce/devices/cpu/plan/segment.h"
#include "sconce/devices/plan/index_check.h"

namespace sconce::cpu::plan {
namespace {

class IndexCheck final : public sconce::plan::Fusion, public sconce::plan::Kernel {
 public:
  IndexCheck(prim::Addressing addressing, Shape table_sizes)
      : addressing_(addressing), table_sizes_(std::move(table_sizes)) {}

  absl::StatusOr<std::unique_ptr<Kernel>> prepare(Context& context) const override {
    return std::make_unique<IndexCheck>(addressing_, table_sizes_);
  }

  std::string_view name() const override { return "index check"; }
  double flops() const override { return 0; }
  size_t scratch_bytes() const override { return 0; }
  absl::Status run(Context& context, Tensors inputs, Tensors outputs,
                   void* scratch) const override {
    return sconce::plan::check_indices(addressing_, table_sizes_, inputs);
  }

 private:
  const prim::Addressing addressing_;
  const Shape table_sizes_;
};

Node check_of(const Node& indexing) {
  const View& table = indexing.is(Primitive::kGather) ? indexing.inputs[0] : indexing.outputs[0];
  Node check;
  check.inputs.assign(indexing.inputs.begin() + 1, indexing.inputs.end());
  check.origin = indexing.origin;
  check.fusion = std::make_shared<IndexCheck>(*sconce::plan::addressing_of(indexing.launch({}, {})),
                                              table.sizes);
  return check;
}

// `views_of` counts those of each buffer in the whole graph.
void add_band(Graph& graph, Backend& backend, const std::vector<int>& views_of, Segment segment) {
  std::map<int, RowUse> uses;
  for (const Band::Member& member : segment.members) {
    for_each_view(member.node, &member.split, [&](const View& view, int64_t dim, bool is_written) {
      RowUse& use = uses[view.buffer];
      use = use.with(view, dim, is_written);
    });
    if (is_indexing(member.node) && !graph.has_checked_indices)
      graph.nodes.push_back(check_of(member.node));
  }
  auto band = std::make_shared<Band>(backend);
  band->rows = segment.rows;
  band->block_rows = segment.block_rows;
  Node whole;
  whole.origin = segment.members.back().node.origin;
  // A buffer that is only read may be divided in several ways, each with a number of its own.
  std::map<std::pair<int, int64_t>, int> numbers;
  std::vector<int> written;
  const auto add_buffer = [&](int buffer, int64_t extent) {
    const Recording::Buffer& original = graph.buffers[buffer];
    const RowUse& use = uses[buffer];
    const bool is_inner =
        original.is_temporary() && use.views == views_of[buffer] && use.extent > 0;
    Band::Buffer& added =
        band->buffers.emplace_back(Band::Buffer{{original.bytes}, extent / segment.rows});
    if (original.constant && extent == 0) added.whole.constant = original.constant;
    if (is_inner || added.whole.constant) return;
    std::vector<View>& operands = use.is_written ? whole.outputs : whole.inputs;
    added.whole.external = static_cast<int>(operands.size());
    operands.push_back({buffer, DType::kUInt8, {static_cast<int64_t>(original.bytes)}, {1}});
    if (use.is_written) written.push_back(static_cast<int>(band->buffers.size() - 1));
  };
  for (Band::Member& member : segment.members) {
    for_each_view(member.node, &member.split, [&](View& view, int64_t dim, bool) {
      const int64_t extent = dim == RowSplit::kWhole ? 0 : extent_along(view, dim);
      const auto [place, is_new] = numbers.try_emplace({view.buffer, extent}, numbers.size());
      if (is_new) add_buffer(view.buffer, extent);
      view.buffer = place->second;
    });
  }
  for (const int buffer : written)
    band->buffers[buffer].whole.external += static_cast<int>(whole.inputs.size());
  band->members = std::move(segment.members);
  whole.fusion = std::move(band);
  graph.nodes.push_back(std::move(whole));
}

}  // namespace

void add_segments(Graph& graph, Backend& backend, std::vector<Segment> segments) {
  std::vector<int> views_of(graph.buffers.size());
  for (const Segment& segment : segments) {
    for (const Band::Member& member : segment.members)
      for_each_view(member.node, nullptr,
                    [&](const View& view, int64_t, bool) { ++views_of[view.buffer]; });
  }
  for (Segment& segment : segments) {
    if (segment.is_band()) {
      add_band(graph, backend, views_of, std::move(segment));
    } else {
      for (Band::Member& member : segment.members) graph.nodes.push_back(std::move(member.node));
    }
  }
}

}  // namespace sconce::cpu::plan
