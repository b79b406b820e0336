// Gathers nodes into bands. A node that cannot join the open band goes ahead of it if it can, and
// else ends it.
#include <algorithm>
#include <climits>
#include <numeric>

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/cpu/plan/segment.h"

namespace sconce::cpu::plan {
namespace {

constexpr int64_t kWhole = RowSplit::kWhole;

// Less than this stays in the cache anyway.
constexpr int64_t kLeastBytesHandedOn = int64_t{512} << 10;
constexpr int64_t kLeastRows = 64;

// Of the widest operand: a few such blocks fit the second-level cache.
constexpr int64_t kBytesOfABlock = int64_t{96} << 10;
constexpr int64_t kRowsOfTiles = 24;  // A multiple of the height of every product's tiles.

class BandFinder {
 public:
  explicit BandFinder(const Graph& graph) : graph_(graph), uses_(graph.buffers.size()) {}

  std::vector<Segment> run(std::vector<Node> nodes) {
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
          leave_out({std::move(node)});
          continue;
        }
      }
      join(std::move(node), *std::move(split));
      if (is_seen) close();
    }
    close();
    return std::move(segments_);
  }

 private:
  void leave_out(Band::Member member) {
    if (segments_.empty() || segments_.back().is_band()) segments_.emplace_back();
    segments_.back().members.push_back(std::move(member));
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
    absl::InlinedVector<std::pair<int, RowUse>, 10> changed;
    bool fits = true;
    for_each_view(node, &split, [&](const View& view, int64_t dim, bool is_written) {
      RowUse before = uses_[view.buffer];
      for (const auto& [buffer, use] : changed) before = buffer == view.buffer ? use : before;
      const RowUse use = before.with(view, dim, is_written);
      changed.emplace_back(view.buffer, use);
      fits &= !use.is_written || use.extent != RowUse::kNotByRows || use.views == 1;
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
      RowUse& use = uses_[view.buffer];
      if (use.is_written && !is_written)
        bytes_handed_on_ += count_of(view) * element_size(view.dtype);
      use = use.with(view, dim, is_written);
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
      segments_.push_back({std::move(members_), rows_, block_rows});
    } else {
      for (Band::Member& member : members_) leave_out(std::move(member));
    }
    for (const int buffer : used) uses_[buffer] = {};
    members_.clear();
    rows_ = bytes_handed_on_ = 0;
  }

  const Graph& graph_;
  std::vector<Segment> segments_;
  std::vector<RowUse> uses_;  // This and the rest are of the open band.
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
  if (std::ranges::none_of(graph.buffers, is_large) ||
      std::ranges::any_of(graph.nodes, is_convolution))
    return;
  std::vector<Segment> segments = BandFinder(graph).run(std::exchange(graph.nodes, {}));
  recompute_rows(graph, segments);
  add_segments(graph, backend, std::move(segments));
}

}  // namespace sconce::cpu::plan
