// Interprets an elementwise program a tile at a time, so that choosing each step costs little and
// its result is still in the first-level cache for the next.
#include "sconce/devices/prim/elementwise.h"

#include <algorithm>
#include <atomic>

#include "sconce/devices/cpu/elementwise/convert.h"
#include "sconce/devices/cpu/elementwise/scalar_steps.h"
#include "sconce/devices/cpu/elementwise/step_kernels.h"
#include "sconce/devices/cpu/elementwise/tile_loop.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu {
namespace {

using prim::Elementwise;
using prim::Opcode;

constexpr size_t kArenaBytes = 32768;
constexpr size_t kLargestBuffer = 4096;
constexpr size_t kLargestTransposedBuffer = 16384;  // Both of its sides take whole cache lines.

// Enough float32 additions to be worth another thread.
constexpr int64_t kGrain = 16384;

// Hands out the buffers for one tile.
class Arena {
 public:
  explicit Arena(size_t buffer_bytes) : buffer_bytes_(buffer_bytes) {}

  // Room for values that vary as those of `like` do, and the size that they need computing at.
  std::pair<Tile, TileSize> take(const Tile& like, TileSize size) {
    const bool has_rows = like.row_step != 0;
    const bool has_columns = like.column_step != 0;
    const TileSize distinct = {has_rows ? size.rows : 1, has_columns ? size.columns : 1};
    char* buffer = bytes_ + std::exchange(used_, used_ + buffer_bytes_);
    return {{buffer, has_rows ? distinct.columns : 0, has_columns ? 1 : 0}, distinct};
  }

 private:
  alignas(64) char bytes_[kArenaBytes];
  size_t buffer_bytes_;
  size_t used_ = 0;
};

// Makes one long row of the tiles if their steps allow it.
void join_rows(StepCall& call) {
  const int64_t columns = call.size.columns;
  bool joins = call.result.row_step == columns;
  for (const Tile& tile : call.operands) {
    joins &= columns == 1 ? tile.row_step <= 1 : tile.row_step == tile.column_step * columns;
  }
  if (!joins) return;
  for (Tile& tile : call.operands) tile = {tile.data, 0, std::min<int64_t>(tile.row_step, 1)};
  call.size = {1, call.size.rows * columns};
}

class Interpreter {
 public:
  Interpreter(const Elementwise& program, Tensors inputs, const Tensor& output)
      : program_(program),
        inputs_(inputs),
        output_(output),
        loop_(output, inputs),
        kernels_(program, output.dtype()),
        lanes_(kernels_.lanes()) {
    find_short_products();
    kernels_.join_steps(is_short_product_);
    for (int i = 0; i < program.constant_count; ++i) load_constant(i);
    writes_directly_ = output.dtype() == lanes_ && loop_.column_step(0) == 1 && !is_repacked(0);
    buffers_ = kernels_.count() - (writes_directly_ ? 1 : 0);
    for (int k = 0; k < std::ssize(inputs); ++k) buffers_ += needs_buffer(k) ? 1 : 0;
    buffer_bytes_ = std::min(loop_.transposes() ? kLargestTransposedBuffer : kLargestBuffer,
                             kArenaBytes / std::max(buffers_, 1) & -kLineBytes);
  }

  absl::Status run(ThreadPool* threads) {
    loop_.run(threads, tile_capacity(), kGrain / cost(),
              [this](const Tile* tiles, TileSize size) { run_tile(tiles, size); });
    const Opcode failed = failed_.load(std::memory_order_relaxed);
    SCONCE_REQUIRE(failed != Opcode::kPolynomial, "a polynomial's degree can be at most ",
                   kHighestDegree);
    SCONCE_REQUIRE(failed == Opcode::kIdentity, "ZeroDivisionError: an integer is divided by zero");
    return absl::OkStatus();
  }

 private:
  // Laying short rows end to end takes longer than their product, so that reads them where they
  // lie.
  void find_short_products() {
    if (loop_.has_small_planes()) short_product_ = SCONCE_FOR_ACTIVE_ISA(short_product(lanes_));
    const auto is_factor = [this](int slot) {
      return slot < std::ssize(inputs_) && inputs_[slot].dtype() == lanes_ &&
             loop_.column_step(1 + slot) <= 1;
    };
    for (int i = 0; i < program_.step_count; ++i) {
      const auto [opcode, operands] = program_.steps[i];
      const int a = operands[0], b = operands[1];
      is_short_product_[i] = short_product_ != nullptr && opcode == Opcode::kMultiply &&
                             is_factor(a) && is_factor(b) &&
                             (is_repacked(1 + a) || is_repacked(1 + b)) &&
                             loop_.column_step(1 + a) + loop_.column_step(1 + b) > 0;
      for (int k = 0; k < traits_of(opcode).arity && !is_short_product_[i]; ++k)
        is_read_by_steps_[operands[k]] = true;
    }
  }

  // A float32 program that runs in float64 must still see 0.1 as its tensors hold it.
  void load_constant(int i) {
    Scalar value = program_.constants[i];
    const DType dtype = program_.dtype;
    if (lanes_ != dtype && (dtype == DType::kFloat32 || dtype == DType::kComplex64)) {
      value.store(dtype, constants_[i]);
      value = Scalar::load(dtype, constants_[i]);
    }
    value.store(lanes_, constants_[i]);
  }

  // A step pays for each row, so short rows are laid end to end in a buffer if they are not yet.
  bool is_repacked(int operand) const {
    return loop_.has_small_planes() &&
           loop_.row_step(operand) != loop_.column_step(operand) * loop_.plane().columns;
  }

  bool needs_buffer(int input) const {
    return is_read_by_steps_[input] && (inputs_[input].dtype() != lanes_ ||
                                        loop_.column_step(1 + input) > 1 || is_repacked(1 + input));
  }

  // For one element, in float32 additions.
  int cost() const {
    int total = 0;
    for (int i = 0; i < program_.step_count; ++i) {
      const Opcode opcode = program_.steps[i].opcode;
      total += traits_of(opcode).has(prim::OpcodeTraits::kMakesFloating) ? 3 : 1;
    }
    return element_size(lanes_) <= sizeof(float) ? total : 3 * total;
  }

  int64_t tile_capacity() const {
    if (buffers_ > 0) return static_cast<int64_t>(buffer_bytes_ / element_size(lanes_));
    // With nothing to keep in the cache, tiles only have to spread evenly over the threads.
    constexpr int64_t kSmallest = 2048;
    constexpr int64_t kMostTiles = 64;
    return (output_.numel() / (kMostTiles * kSmallest) + 1) * kSmallest;
  }

  // Steps take each small plane as a row.
  Tile for_steps(const Tile& tile) const {
    return loop_.has_small_planes() ? Tile{tile.data, tile.plane_step, tile.column_step} : tile;
  }

  static Tile as_planes(const Tile& rows, TileSize size) {
    return {rows.data, rows.column_step * size.columns, rows.column_step, rows.row_step};
  }

  void run_tile(const Tile* tiles, TileSize whole) {
    const TileSize size =
        loop_.has_small_planes() ? TileSize{whole.planes, whole.rows * whole.columns} : whole;
    Arena arena(buffer_bytes_);
    Tile slots[Elementwise::kSlots];
    for (int k = 0; k < std::ssize(inputs_); ++k) {
      const Tile input = slots[k] = for_steps(tiles[1 + k]);
      if (!needs_buffer(k)) continue;
      const bool repacks = is_repacked(1 + k);
      const auto [buffer, distinct] =
          arena.take(repacks ? Tile{nullptr, input.row_step, 1} : input, size);
      if (repacks) {
        convert(inputs_[k].dtype(), tiles[1 + k], lanes_, as_planes(buffer, whole),
                {whole.rows, whole.columns, distinct.rows});
      } else {
        convert(inputs_[k].dtype(), input, lanes_, buffer, distinct);
      }
      slots[k] = buffer;
    }
    for (int i = 0; i < program_.constant_count; ++i) {
      slots[Elementwise::kFirstConstant + i] = {constants_[i], 0, 0};
    }
    const int last = program_.step_count - 1;
    for (int i = 0; i <= last; ++i) {
      if (kernels_.function(i) == nullptr) continue;
      const uint8_t* operands = kernels_.operands(i);
      if (is_short_product_[i]) {
        Tile& result = slots[Elementwise::kFirstStep + i];
        result = i == last && writes_directly_ ? for_steps(tiles[0])
                                               : arena.take({nullptr, 1, 1}, size).first;
        short_product_(as_planes(result, whole), tiles[1 + operands[0]], tiles[1 + operands[1]],
                       whole);
        continue;
      }
      StepCall call = {
          {slots[operands[0]], slots[operands[1]], slots[operands[2]]}, for_steps(tiles[0]), size};
      if (i < last || !writes_directly_) {
        std::tie(call.result, call.size) = arena.take(varying_as(call.operands), size);
      }
      slots[Elementwise::kFirstStep + i] = call.result;
      if (call.size.rows > 1) join_rows(call);
      if (!kernels_.function(i)(call)) {
        failed_.store(program_.steps[i].opcode, std::memory_order_relaxed);
        return;
      }
    }
    if (writes_directly_) return;
    const Tile& result = slots[Elementwise::kFirstStep + last];
    if (is_repacked(0))
      return convert(lanes_, as_planes(result, whole), output_.dtype(), tiles[0], whole);
    convert(lanes_, result, output_.dtype(), for_steps(tiles[0]), size);
  }

  static Tile varying_as(const Tile (&tiles)[3]) {
    return {nullptr, tiles[0].row_step | tiles[1].row_step | tiles[2].row_step,
            tiles[0].column_step | tiles[1].column_step | tiles[2].column_step};
  }

  const Elementwise& program_;
  const Tensors inputs_;
  const Tensor& output_;
  const TileLoop loop_;
  StepKernels kernels_;
  const DType lanes_;
  alignas(double) char constants_[Elementwise::kMaxConstants][2 * sizeof(double)];
  ShortProduct short_product_ = nullptr;
  bool is_short_product_[Elementwise::kMaxSteps];
  bool is_read_by_steps_[Elementwise::kSlots] = {};  // Other than by those.
  bool writes_directly_;
  int buffers_;
  size_t buffer_bytes_;
  std::atomic<Opcode> failed_ = Opcode::kIdentity;
};

// Small models are mostly single steps on a few contiguous elements of one dtype, where setting up
// the interpreter would be most of the work. Returns false for anything else.
bool run_single_step(const Elementwise& program, Tensors inputs, const Tensor& output) {
  constexpr int64_t kMostElements = 4096;
  const int64_t count = output.numel();
  const DType dtype = program.dtype;
  if (program.step_count != 1 || count > kMostElements || output.dtype() != dtype ||
      !output.is_contiguous()) {
    return false;
  }
  const Elementwise::Step& step = program.steps[0];
  const StepFunction function = SCONCE_FOR_ACTIVE_ISA(vector_step(dtype, step.opcode));
  if (function == nullptr) return false;
  StepCall call = {{}, {output.raw_data(), 0, 1}, {1, count}};
  double constants[3];
  for (int k = 0, arity = traits_of(step.opcode).arity; k < arity; ++k) {
    const int slot = step.operands[k];
    if (slot >= Elementwise::kFirstConstant) {
      program.constants[slot - Elementwise::kFirstConstant].store(dtype, &constants[k]);
      call.operands[k] = {&constants[k], 0, 0};
      continue;
    }
    const Tensor& input = inputs[slot];
    const bool is_whole = input.numel() == count && input.is_contiguous();
    if (input.dtype() != dtype || (!is_whole && input.numel() != 1)) return false;
    call.operands[k] = {input.raw_data(), 0, is_whole ? 1 : 0};
  }
  return function(call);
}

// A quantized network's residual connection. Step by step, it would cost a third as much as the
// layers. Returns false for anything else.
bool run_byte_sum(ThreadPool* threads, const Elementwise& program, Tensors inputs,
                  const Tensor& output) {
  if (output.dtype() != DType::kUInt8 || inputs.size() != 2 || !is_dense(output)) return false;
  for (const Tensor& input : inputs) {
    if (input.dtype() != DType::kUInt8 || input.sizes() != output.sizes()) return false;
    for (int64_t d = 0; d < output.dim(); ++d) {
      if (output.size(d) > 1 && input.stride(d) != output.stride(d)) return false;
    }
  }
  const std::optional<ByteSum> sum = find_byte_sum(program);
  if (!sum) return false;
  const auto* a = inputs[0].data<const uint8_t>();
  const auto* b = inputs[1].data<const uint8_t>();
  auto* to = output.data<uint8_t>();
  const auto add = [&](int64_t begin, int64_t end) {
    SCONCE_FOR_ACTIVE_ISA(add_bytes(*sum, a + begin, b + begin, to + begin, end - begin));
  };
  parallel_for(threads, output.numel(), kGrain,
               [&](int64_t begin, int64_t end) { until_interrupted(begin, end, kGrain, add); });
  return true;
}

}  // namespace

absl::Status run_elementwise(Context& context, const Launch& launch) {
  const Elementwise& program = *launch.as<Elementwise>();
  if (run_single_step(program, launch.inputs, launch.outputs[0]) ||
      run_byte_sum(context.threads, program, launch.inputs, launch.outputs[0])) {
    return absl::OkStatus();
  }
  return Interpreter(program, launch.inputs, launch.outputs[0]).run(context.threads);
}

}  // namespace sconce::cpu
