// Gathers nodes into bands. A node that cannot join the open band goes ahead of it if it can, and
// else ends it.
#include <algorithm>
#include <climits>
#include <map>
#include <numeric>

#include "sconce/devices/cpu/plan/band.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/plan/index_check.h"

namespace sconce::cpu::plan {
namespace {

constexpr int64_t kWhole = RowSplit::kWhole;

// Less than this stays in the cache anyway.
constexpr int64_t kLeastBytesHandedOn = int64_t{512} << 10;
constexpr int64_t kLeastRows = 64;

// Of the widest operand: a few such blocks fit the second-level cache.
constexpr int64_t kBytesOfABlock = int64_t{96} << 10;
constexpr int64_t kLineBytes = 64;
constexpr int64_t kRowsOfTiles = 24;  // A multiple of the height of every product's tiles.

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

bool is_indexing(const Node& node) {
  return node.is(Primitive::kGather) || node.is(Primitive::kScatter);
}

Node check_of(const Node& indexing) {
  const View& table = indexing.is(Primitive::kGather) ? indexing.inputs[0] : indexing.outputs[0];
  Node check;
  check.inputs.assign(indexing.inputs.begin() + 1, indexing.inputs.end());
  check.origin = indexing.origin;
  check.fusion = std::make_shared<IndexCheck>(*sconce::plan::addressing_of(indexing.launch({}, {})),
                                              table.sizes);
  return check;
}

// Calls visit(view, its divided dimension, whether it is written).
template <typename SomeNode, typename Visit>
void for_each_view(SomeNode& node, const RowSplit* split, Visit visit) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].defined())
      visit(node.inputs[i], split == nullptr ? kWhole : split->input_dims[i], false);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].defined())
      visit(node.outputs[i], split == nullptr ? kWhole : split->output_dims[i], true);
  }
}

class BandFinder {
 public:
  BandFinder(Graph& graph, Backend& backend)
      : graph_(graph),
        backend_(backend),
        uses_(graph.buffers.size()),
        views_of_(graph.buffers.size()) {
    for (const Node& node : graph.nodes)
      for_each_view(node, nullptr,
                    [this](const View& view, int64_t, bool) { ++views_of_[view.buffer]; });
  }

  void run() {
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    graph_.nodes.reserve(nodes.size());
    for (Node& node : nodes) {
      std::optional<RowSplit> split = split_by_rows(node);
      if (split && split->rows < kLeastRows) split.reset();
      // What the caller can see after a failure is written in the order of the program.
      const bool is_seen = std::ranges::any_of(node.outputs, [this](const View& view) {
        return view.defined() && graph_.buffers[view.buffer].visible_from != INT_MAX;
      });
      if (!split || !can_join(node, *split)) {
        // A failure must not overtake one of the band's.
        if (is_seen || meets_band(node) || can_fail(node.launch({}, {})) ||
            (split && split->rows > rows_))
          close();
        if (!split || !members_.empty() || !can_join(node, *split)) {
          graph_.nodes.push_back(std::move(node));
          continue;
        }
      }
      join(std::move(node), *std::move(split));
      if (is_seen) close();
    }
    close();
  }

 private:
  // How the open band's members use a buffer.
  struct Use {
    static constexpr int64_t kNotByRows = -1;

    int views = 0;
    int64_t extent = 0;  // What all of those views have, if they keep their rows apart.
    bool is_written = false;
  };

  static Use with_view(Use use, const View& view, int64_t dim, bool is_written) {
    const int64_t extent =
        dim != kWhole && keeps_rows_apart(view, dim) ? extent_along(view, dim) : Use::kNotByRows;
    return {use.views + 1, use.views == 0 || use.extent == extent ? extent : Use::kNotByRows,
            use.is_written || is_written};
  }

  // A buffer that is written must be divided alike by all, unless it is the table of one scatter.
  bool can_join(const Node& node, const RowSplit& split) const {
    // Rows that happen to be a multiple, as a graph's edges may be of its nodes, are no reason to
    // join.
    const bool regroups = !members_.empty() && split.rows != rows_;
    if (regroups &&
        (std::gcd(split.rows, rows_) != std::min(split.rows, rows_) || !meets_band(node)))
      return false;
    if (split.output_dims[0] == kWhole && !graph_.fills_buffer(node.outputs[0])) return false;
    const auto is_pending = [this](const View& index) { return uses_[index.buffer].is_written; };
    if (is_indexing(node) && std::any_of(node.inputs.begin() + 1, node.inputs.end(), is_pending))
      return false;
    absl::InlinedVector<std::pair<int, Use>, 10> changed;
    bool fits = true;
    for_each_view(node, &split, [&](const View& view, int64_t dim, bool is_written) {
      Use before = uses_[view.buffer];
      for (const auto& [buffer, use] : changed) before = buffer == view.buffer ? use : before;
      const Use use = with_view(before, view, dim, is_written);
      changed.emplace_back(view.buffer, use);
      fits &= !use.is_written || use.extent != Use::kNotByRows || use.views == 1;
    });
    return fits;
  }

  bool meets_band(const Node& node) const {
    bool meets = false;
    for_each_view(node, nullptr, [&](const View& view, int64_t, bool is_written) {
      meets |= is_written ? uses_[view.buffer].views > 0 : uses_[view.buffer].is_written;
    });
    return meets;
  }

  void join(Node node, RowSplit split) {
    for_each_view(node, &split, [&](const View& view, int64_t dim, bool is_written) {
      Use& use = uses_[view.buffer];
      if (use.is_written && !is_written)
        bytes_handed_on_ += count_of(view) * element_size(view.dtype);
      use = with_view(use, view, dim, is_written);
    });
    rows_ = members_.empty() ? split.rows : std::min(rows_, split.rows);
    members_.push_back({std::move(node), std::move(split)});
  }

  int64_t choose_block_rows() const {
    int64_t widest = 1;
    int64_t least = 1;
    for (const auto& [node, split] : members_) {
      for_each_view(node, &split, [&](const View& view, int64_t dim, bool) {
        if (dim == kWhole || view.strides[dim] == 0) return;
        const auto element_bytes = static_cast<int64_t>(element_size(view.dtype));
        const int64_t row_bytes = count_of(view) * element_bytes / rows_;
        widest = std::max(widest, row_bytes);
        // Where the rows lie side by side, a block takes whole cache lines.
        if (row_bytes > kBytesOfABlock / kLineBytes)
          least = std::max(least, kLineBytes / (view.strides[dim] * element_bytes));
      });
      // A weight is read once for each block.
      const bool has_weight = node.primitive == Primitive::kMatmul &&
                              (node.fusion != nullptr || split.input_dims[1] == kWhole);
      if (has_weight) least = std::max(least, 2 * kRowsOfTiles * rows_ / split.rows);
    }
    const int64_t rows = std::max(kBytesOfABlock / widest, least);
    return rows > kRowsOfTiles ? rows - rows % kRowsOfTiles : rows;
  }

  void close() {
    constexpr int64_t kLeastBlocks = 4;
    const int64_t block_rows = bytes_handed_on_ < kLeastBytesHandedOn ? 0 : choose_block_rows();
    std::vector<int> used;
    for (const Band::Member& member : members_)
      for_each_view(member.node, nullptr,
                    [&](const View& view, int64_t, bool) { used.push_back(view.buffer); });
    if (block_rows > 0 && rows_ >= kLeastBlocks * block_rows) {
      add_band(block_rows);
    } else {
      for (Band::Member& member : members_) graph_.nodes.push_back(std::move(member.node));
    }
    for (const int buffer : used) uses_[buffer] = {};
    members_.clear();
    rows_ = bytes_handed_on_ = 0;
  }

  void add_band(int64_t block_rows) {
    for (const Band::Member& member : members_) {
      if (is_indexing(member.node) && !graph_.has_checked_indices)
        graph_.nodes.push_back(check_of(member.node));
    }
    auto band = std::make_shared<Band>(backend_);
    band->rows = rows_;
    band->block_rows = block_rows;
    Node whole;
    whole.origin = members_.back().node.origin;
    // A buffer that is only read may be divided in several ways, each with a number of its own.
    std::map<std::pair<int, int64_t>, int> numbers;
    std::vector<int> written;
    const auto add_buffer = [&](int buffer, int64_t extent) {
      const Recording::Buffer& original = graph_.buffers[buffer];
      const Use& use = uses_[buffer];
      const bool is_inner =
          original.is_temporary() && use.views == views_of_[buffer] && use.extent > 0;
      Band::Buffer& added =
          band->buffers.emplace_back(Band::Buffer{{original.bytes}, extent / rows_});
      if (original.constant && extent == 0) added.whole.constant = original.constant;
      if (is_inner || added.whole.constant) return;
      std::vector<View>& operands = use.is_written ? whole.outputs : whole.inputs;
      added.whole.external = static_cast<int>(operands.size());
      operands.push_back({buffer, DType::kUInt8, {static_cast<int64_t>(original.bytes)}, {1}});
      if (use.is_written) written.push_back(static_cast<int>(band->buffers.size() - 1));
    };
    for (Band::Member& member : members_) {
      for_each_view(member.node, &member.split, [&](View& view, int64_t dim, bool) {
        const int64_t extent = dim == kWhole ? 0 : extent_along(view, dim);
        const auto [place, is_new] = numbers.try_emplace({view.buffer, extent}, numbers.size());
        if (is_new) add_buffer(view.buffer, extent);
        view.buffer = place->second;
      });
    }
    for (const int buffer : written)
      band->buffers[buffer].whole.external += static_cast<int>(whole.inputs.size());
    band->members = std::move(members_);
    whole.fusion = std::move(band);
    graph_.nodes.push_back(std::move(whole));
  }

  Graph& graph_;
  Backend& backend_;
  std::vector<Use> uses_;
  std::vector<int> views_of_;  // Each buffer, in the whole graph.
  std::vector<Band::Member> members_;
  int64_t rows_ = 0;
  int64_t bytes_handed_on_ = 0;
};

}  // namespace

void find_bands(Graph& graph, Backend& backend) {
  const auto is_large = [](const Recording::Buffer& buffer) {
    return !buffer.constant && buffer.bytes >= kLeastBytesHandedOn / 2;
  };
  // A network of images has nothing to gain.
  const auto is_convolution = [](const Node& node) {
    return node.primitive == Primitive::kConvolution;
  };
  if (std::ranges::any_of(graph.buffers, is_large) &&
      std::ranges::none_of(graph.nodes, is_convolution))
    BandFinder(graph, backend).run();
}

}  // namespace sconce::cpu::plan
