#include "sconce/devices/cpu/plan/band.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "sconce/devices/cpu/index/row_kernels.h"
#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/plan/executor.h"
#include "sconce/devices/status.h"

namespace sconce::cpu::plan {
namespace {

size_t in_whole_lines(size_t bytes) { return (bytes + kLineBytes - 1) / kLineBytes * kLineBytes; }

Graph graph_of_block(const Band& band, int64_t rows) {
  Graph graph({});
  for (const auto& [whole, row_bytes] : band.buffers) {
    Recording::Buffer& buffer = graph.buffers.emplace_back(whole);
    if (buffer.is_temporary()) buffer.bytes = rows * row_bytes;
  }
  const auto shorten = [&](int64_t& size) { size = size / band.rows * rows; };
  const auto shorten_all = [&](std::vector<View>& views, Ints dims) {
    for (size_t i = 0; i < views.size(); ++i) {
      if (dims[i] != RowSplit::kWhole) shorten(views[i].sizes[dims[i]]);
    }
  };
  graph.nodes.reserve(band.members.size());
  for (const Band::Member& member : band.members) {
    Node& node = graph.nodes.emplace_back(member.node);
    shorten_all(node.inputs, member.split.input_dims);
    shorten_all(node.outputs, member.split.output_dims);
    if (node.fusion == nullptr) continue;
    node.fusion = std::make_shared<LayerChain>(static_cast<const LayerChain&>(*node.fusion));
    Layer::Axis& width = layers_of(node)[0].width;
    shorten(width.inputs);
    shorten(width.outputs);
  }
  return graph;
}

// A thread's working memory holds its tables, its arena and the addresses of a block's operands.
// The first thread adds to the real tables instead.
class BandKernel final : public sconce::plan::Kernel {
 public:
  explicit BandKernel(const Band& band) : whole_blocks_(band.rows / band.block_rows) {
    for (const auto& [whole, row_bytes] : band.buffers) {
      if (whole.external < 0) continue;
      block_bytes_.resize(std::max<size_t>(block_bytes_.size(), whole.external + 1));
      block_bytes_[whole.external] = row_bytes * band.block_rows;
    }
    for (const auto& [node, split] : band.members) {
      const bool scatters = node.is(Primitive::kScatter);
      const View& moved = scatters ? node.inputs[0] : node.outputs[0];
      bytes_moved_ += count_of(moved) * element_size(moved.dtype);
      if (split.output_dims[0] != RowSplit::kWhole) continue;
      const Recording::Buffer& table = band.buffers[node.outputs[0].buffer].whole;
      tables_.push_back({table.external, node.outputs[0].dtype, table.bytes, table_bytes_});
      table_bytes_ += in_whole_lines(table.bytes);
    }
  }

  absl::Status build(const Band& band, Context& context) {
    const Graph block = graph_of_block(band, band.block_rows);
    const auto compile = [&](const Graph& graph) {
      Context alone = {.allows_bfloat16 = context.allows_bfloat16};
      return make_executable(band.backend, alone, graph);
    };
    // The first packs the weights, for all the others.
    std::vector<absl::StatusOr<std::shared_ptr<Executable>>> made(useful_threads(context.threads));
    made[0] = compile(block);
    SCONCE_RETURN_IF_ERROR(made[0].status());
    run_tasks(context.threads, std::ssize(made) - 1,
              [&](int64_t i, int) { made[i + 1] = compile(block); });
    for (absl::StatusOr<std::shared_ptr<Executable>>& each : made) {
      SCONCE_ASSIGN_OR_RETURN(executables_.emplace_back(), std::move(each));
    }
    arena_bytes_ = executables_[0]->arena_bytes();
    if (const int64_t rest = band.rows % band.block_rows; rest > 0) {
      SCONCE_ASSIGN_OR_RETURN(last_, compile(graph_of_block(band, rest)));
      arena_bytes_ = std::max(arena_bytes_, last_->arena_bytes());
    }
    flops_ = executables_[0]->flops() * static_cast<double>(band.rows) /
             static_cast<double>(band.block_rows);
    return absl::OkStatus();
  }

  std::string_view name() const override { return "band"; }
  double flops() const override { return flops_; }
  size_t scratch_bytes() const override {
    return start_of_thread(std::ssize(executables_)) - table_bytes_;
  }

  absl::Status run(Context& context, Tensors inputs, Tensors outputs,
                   void* scratch) const override {
    const auto operand = [&](size_t i) {
      const Tensor& bytes = i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
      return static_cast<char*>(bytes.storage()->handle()) + bytes.storage_offset();
    };
    const int64_t threads = std::ssize(executables_);
    std::atomic<bool> has_failed = false;
    absl::Status failure;
    run_tasks(context.threads, threads, [&](int64_t thread, int) {
      absl::Status status = run_share(context, thread, operand, static_cast<char*>(scratch));
      if (!status.ok() && !has_failed.exchange(true)) failure = std::move(status);
    });
    for (int64_t thread = 1; thread < threads && !has_failed; ++thread) {
      for (const Table& table : tables_)
        add(context.threads, table, tables_of(thread, static_cast<char*>(scratch)) + table.offset,
            operand(table.operand));
    }
    return failure;
  }

 private:
  struct Table {
    int operand;
    DType dtype;
    size_t bytes;
    size_t offset;  // Among a thread's own.
  };

  // Each further thread has to clear its tables, and have them added up.
  int64_t useful_threads(ThreadPool* pool) const {
    constexpr size_t kLeastWorkForATable = 8;
    const size_t helpers = bytes_moved_ / (kLeastWorkForATable * table_bytes_ + 1);
    return std::min<int64_t>(
        {thread_count(pool), whole_blocks_, static_cast<int64_t>(helpers) + 1});
  }

  size_t bytes_after_tables() const {
    return arena_bytes_ + in_whole_lines(block_bytes_.size() * sizeof(void*));
  }
  size_t start_of_thread(int64_t thread) const {
    return thread * (bytes_after_tables() + table_bytes_);
  }
  // They lie just before the rest of a thread's memory, so that the first has none.
  char* tables_of(int64_t thread, char* scratch) const {
    return scratch + start_of_thread(thread) - table_bytes_;
  }

  // The shares are fixed, so that sums are the same on every run.
  absl::Status run_share(const Context& context, int64_t thread,
                         absl::FunctionRef<char*(size_t)> operand, char* scratch) const {
    char* const arena = scratch + start_of_thread(thread);
    const absl::Span<void*> addresses(reinterpret_cast<void**>(arena + arena_bytes_),
                                      block_bytes_.size());
    const int64_t threads = std::ssize(executables_);
    // The last thread also has the rows that fill no block.
    const int64_t first = (whole_blocks_ * thread + threads - 1) / threads;
    const int64_t end = (whole_blocks_ * (thread + 1) + threads - 1) / threads +
                        (thread + 1 == threads && last_ != nullptr ? 1 : 0);
    for (size_t i = 0; i < addresses.size(); ++i)
      addresses[i] = operand(i) + first * block_bytes_[i];
    for (size_t i = 0; i < tables_.size() && thread > 0; ++i) {
      addresses[tables_[i].operand] =
          std::memset(tables_of(thread, scratch) + tables_[i].offset, 0, tables_[i].bytes);
    }
    Context alone = {.allows_bfloat16 = context.allows_bfloat16};
    for (int64_t block = first; block < end; ++block) {
      for (size_t i = 0; i < addresses.size() && block > first; ++i)
        addresses[i] = static_cast<char*>(addresses[i]) + block_bytes_[i];
      int origin = 0;
      Executable& executable = block < whole_blocks_ ? *executables_[thread] : *last_;
      SCONCE_RETURN_IF_ERROR(executable.run(alone, addresses, arena, nullptr, origin));
    }
    return absl::OkStatus();
  }

  static void add(ThreadPool* pool, const Table& table, char* terms, char* sums) {
    constexpr int64_t kLeastElementsPerThread = 1 << 14;
    constexpr int64_t kOffset = 0;
    const auto size = static_cast<int64_t>(element_size(table.dtype));
    parallel_for(pool, static_cast<int64_t>(table.bytes) / size, kLeastElementsPerThread,
                 [&](int64_t begin, int64_t end) {
                   const Rows row = {sums + begin * size, &kOffset, terms + begin * size, 0, 1,
                                     end - begin,         size};
                   table.dtype == DType::kFloat32 ? SCONCE_FOR_ACTIVE_ISA(add_rows<float>(row))
                                                  : SCONCE_FOR_ACTIVE_ISA(add_rows<double>(row));
                 });
  }

  const int64_t whole_blocks_;
  std::vector<int64_t> block_bytes_;  // How far each operand moves on.
  std::vector<Table> tables_;
  size_t table_bytes_ = 0;
  size_t bytes_moved_ = 0;
  std::vector<std::shared_ptr<Executable>> executables_;  // One for each thread.
  std::shared_ptr<Executable> last_;                      // For the rows that fill no block.
  size_t arena_bytes_ = 0;
  double flops_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<sconce::plan::Kernel>> Band::prepare(Context& context) const {
  auto kernel = std::make_unique<BandKernel>(*this);
  SCONCE_RETURN_IF_ERROR(kernel->build(*this, context));
  return kernel;
}

}  // namespace sconce::cpu::plan
