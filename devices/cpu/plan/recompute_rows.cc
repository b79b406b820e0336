// A backward pass reads what the forward one has gathered and multiplied for each edge. Writing
// that to memory and reading it back takes longer than doing the same again in the cache.
#include <algorithm>

#include "sconce/devices/cpu/plan/segment.h"
#include "sconce/devices/prim/elementwise.h"

namespace sconce::cpu::plan {
namespace {

using Member = Band::Member;

bool is_cheap(const Node& node) {
  if (node.is(Primitive::kGather)) return true;
  if (!node.is(Primitive::kElementwise)) return false;
  constexpr int kMostSteps = 2;
  const auto& program = *node.as<prim::Elementwise>();
  const auto is_arithmetic = [](const prim::Elementwise::Step& step) {
    using enum prim::Opcode;
    return step.opcode == kAdd || step.opcode == kSubtract || step.opcode == kMultiply;
  };
  return program.step_count <= kMostSteps &&
         std::all_of(program.steps, program.steps + program.step_count, is_arithmetic);
}

// It goes backwards, so that a product is taken first, and then the gather that it reads.
class Recomputer {
 public:
  explicit Recomputer(Graph& graph) : graph_(graph), later_(graph.buffers.size()) {}

  void visit(Segment& segment, const Member& member) {
    if (segment.is_band() && is_cheap(member.node)) offer(segment, member);
    for_each_view(member.node, nullptr, [&](const View& view, int64_t, bool is_written) {
      is_written ? void(later_[view.buffer].is_written = true) : note_reader(view.buffer, segment);
    });
  }

 private:
  // What happens to a buffer after the member that is being visited.
  struct Later {
    absl::InlinedVector<Segment*, 2> readers;
    bool is_written = false;
  };

  bool reads(const Segment& segment, int buffer) const {
    return std::ranges::count(later_[buffer].readers, &segment) > 0;
  }

  void note_reader(int buffer, Segment& segment) {
    if (!reads(segment, buffer)) later_[buffer].readers.push_back(&segment);
  }

  // Nothing is saved unless every other band takes it.
  void offer(const Segment& own, const Member& maker) {
    const View& result = maker.node.outputs[0];
    if (!graph_.buffers[result.buffer].is_temporary() || !graph_.fills_buffer(result) ||
        later_[result.buffer].is_written || !reads(own, result.buffer))
      return;
    const auto readers = later_[result.buffer].readers;
    const auto can_take = [&](const Segment* reader) {
      return reader == &own || (reader->is_band() && reader->rows == own.rows &&
                                has_inputs(*reader, maker.node) && divides_alike(*reader, maker));
    };
    if (!std::ranges::all_of(readers, can_take)) return;
    for (Segment* reader : readers) {
      if (reader != &own) repeat_in(*reader, maker);
    }
  }

  // Whether they are unchanged there, and small or read anyway.
  bool has_inputs(const Segment& reader, const Node& maker) const {
    constexpr size_t kLeastSaving = 4;
    const int result = maker.outputs[0].buffer;
    return std::ranges::all_of(maker.inputs, [&](const View& input) {
      if (!input.defined()) return true;
      const bool is_small =
          kLeastSaving * graph_.buffers[input.buffer].bytes <= graph_.buffers[result].bytes;
      return input.buffer != result && !later_[input.buffer].is_written &&
             (is_small || reads(reader, input.buffer));
    });
  }

  static bool divides_alike(const Segment& reader, const Member& maker) {
    const View& result = maker.node.outputs[0];
    RowUse use = RowUse().with(result, maker.split.output_dims[0], true);
    for (const auto& [node, split] : reader.members) {
      for_each_view(node, &split, [&](const View& view, int64_t dim, bool is_written) {
        if (view.buffer == result.buffer) use = use.with(view, dim, is_written);
      });
    }
    return use.extent != RowUse::kNotByRows;
  }

  void repeat_in(Segment& reader, Member maker) {
    const int stored = maker.node.outputs[0].buffer;
    const int own = maker.node.outputs[0].buffer =
        graph_.add_temporary(graph_.buffers[stored].bytes);
    const auto first = std::ranges::find_if(reader.members, [stored](const Member& member) {
      return std::ranges::count(member.node.inputs, stored, &View::buffer) > 0;
    });
    for (Member& member : reader.members) {
      for (View& input : member.node.inputs) {
        if (input.buffer == stored) input.buffer = own;
      }
    }
    for (const View& input : maker.node.inputs) {
      if (input.defined()) note_reader(input.buffer, reader);
    }
    reader.members.insert(first, std::move(maker));
  }

  Graph& graph_;
  std::vector<Later> later_;  // By buffer. Those that it adds are in segments that it has passed.
};

}  // namespace

void recompute_rows(Graph& graph, std::vector<Segment>& segments) {
  Recomputer recomputer(graph);
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
    for (auto member = segment->members.rbegin(); member != segment->members.rend(); ++member)
      recomputer.visit(*segment, *member);
  }
}

}  // namespace sconce::cpu::plan
