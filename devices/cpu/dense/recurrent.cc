// Threads take whole passes or whole sequences where they can, and then never wait for each other.
// Otherwise each takes the same units at every step. The weights then stay spread over the threads'
// caches, where they may fit when no one cache would do.
//
// A plan packs the weights once. It makes a launch with a fourth output, which only receives them,
// and gives that to later launches as a last input. See plan/extra_weights.cc.
#include "sconce/devices/prim/recurrent.h"

#include <algorithm>

#include "sconce/devices/cpu/dense/gate_kernels.h"
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::Recurrent;
using prim::RecurrentPass;

// The multiplications that repay handing work to another thread.
constexpr int64_t kLeastProductsPerThread = 32 << 10;
// Weights up to this size stay in one core's cache from step to step.
constexpr int64_t kMostCachedBytes = 640 << 10;
// With this many sequences for each thread, reading the weights no longer limits it.
constexpr int64_t kAmpleRows = 12;
// Packing the weights saves the sums across lanes, which matter less as rows get longer. It pays
// if they are used this often, and at least once for every few elements of a row.
constexpr int64_t kLeastUsesToPack = 8;
constexpr int64_t kElementsPerUse = 5;

// The strides that remain are the same in every pass.
absl::StatusOr<RecurrentPass> read_pass(Context& context, const Launch& launch, int64_t index) {
  const Tensors inputs = launch.inputs.subspan(index * Recurrent::kInputsPerPass);
  RecurrentPass pass = {inputs[0],
                        inputs[1],
                        inputs[2],
                        inputs[3],
                        inputs[4],
                        inputs[5],
                        launch.as<Recurrent>()->reverse[index]};
  for (Tensor* tensor : {&pass.weight, &pass.bias, &pass.projection, &pass.hidden}) {
    SCONCE_ASSIGN_OR_RETURN(*tensor, prim::contiguous(context, *tensor));
  }
  if (pass.gates.stride(2) != 1) {
    SCONCE_ASSIGN_OR_RETURN(pass.gates, prim::contiguous(context, pass.gates));
  }
  return pass;
}

template <typename T>
auto cell_kernel(prim::Cell cell) {
  const GateKernels<T>& kernels = SCONCE_FOR_ACTIVE_ISA(gate_kernels<T>());
  switch (cell) {
    case prim::Cell::kTanh:
      return kernels.step_tanh;
    case prim::Cell::kRelu:
      return kernels.step_relu;
    case prim::Cell::kGru:
      return kernels.step_gru;
    case prim::Cell::kLstm:
      break;
  }
  return kernels.step_lstm;
}

// The units come in groups whose gates fill three or four vectors. A group's weights, if they are
// packed, are a row-major matrix with a row for each element of h and a last one for the bias.
template <typename T>
class Recurrence {
 public:
  Recurrence(const Launch& launch, absl::Span<const RecurrentPass> passes)
      : passes_(passes),
        outputs_(launch.outputs),
        cell_(launch.as<Recurrent>()->cell),
        steps_(outputs_[0].size(0)),
        batch_(outputs_[0].size(1)),
        width_(outputs_[1].size(2)),
        gates_(gate_count(cell_)),
        units_(passes[0].weight.size(0) / gates_),
        group_units_(kernels_.lanes * (gates_ == 1 ? 4 : 1)),
        groups_(divide_up(units_, group_units_)) {
    if (launch.inputs.size() % Recurrent::kInputsPerPass == 1) {
      packed_ = elements_of<T>(launch.inputs.back());
    }
  }

  void pack_into(const Tensor& room) {
    packed_ = elements_of<T>(room);
    for (int64_t pass = 0; pass < std::ssize(passes_); ++pass) pack({pass, {0, 1}, {0, 1}});
  }

  absl::Status run(ThreadPool* pool) {
    const int64_t count = std::ssize(passes_);
    const int64_t columns = groups_ * group_columns();
    const bool packs = packed_ == nullptr &&
                       steps_ * batch_ >= std::max(kLeastUsesToPack, width_ / kElementsPerUse);
    const bool projects = passes_[0].projection.defined();
    SCONCE_ASSIGN_OR_RETURN(
        const int64_t bytes,
        count_elements({count, 2 * batch_ + (packs ? width_ + 1 : 0), columns, sizeof(T)}));
    SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes));
    hidden_gates_ = {scratch.slice<T>(), columns};
    if (projects) unprojected_ = hidden_gates_.from(count * batch_, 0);
    if (packs) packed_ = hidden_gates_.at(2 * count * batch_, 0);

    const Shares shares = share(thread_count(pool));
    if (shares.threads == 1) pool = nullptr;
    const auto for_each = [&](int64_t row_parts, int64_t unit_parts, const auto& action) {
      run_tasks(pool, count * row_parts * unit_parts, [&](int64_t task, int) {
        action(Part{task / unit_parts / row_parts,
                    {task / unit_parts % row_parts, row_parts},
                    {task % unit_parts, unit_parts}});
      });
    };
    if (packs) for_each(1, shares.rows * shares.units, [&](const Part& part) { pack(part); });
    load_cells();
    if (shares.units == 1) {
      for_each(shares.rows, 1, [&](const Part& part) {
        for (int64_t step = 0; step < steps_ && !is_interrupted(); ++step) {
          advance(part, step);
          if (projects) project(part, step);
        }
      });
    } else {
      for (int64_t step = 0; step < steps_ && !is_interrupted(); ++step) {
        for_each(1, shares.units, [&](const Part& part) { advance(part, step); });
        if (projects) for_each(1, shares.units, [&](const Part& part) { project(part, step); });
      }
    }
    store_hidden();
    return absl::OkStatus();
  }

 private:
  // How many parts each pass is cut into: by sequences or by units, never both.
  struct Shares {
    int64_t threads;
    int64_t rows;
    int64_t units;
  };

  struct Fraction {
    int64_t index;
    int64_t count;

    int64_t begin(int64_t size) const { return size * index / count; }
    int64_t end(int64_t size) const { return size * (index + 1) / count; }
  };

  struct Part {
    int64_t pass;
    Fraction rows;
    Fraction units;
  };

  Shares share(int64_t threads) const {
    const int64_t count = std::ssize(passes_);
    const int64_t weights = passes_[0].weight.numel();
    const auto threads_for = [&](int64_t steps) {
      const double products = static_cast<double>(count * batch_ * steps) * weights;
      return static_cast<int64_t>(
          std::clamp<double>(products / kLeastProductsPerThread, 1, threads));
    };
    const int64_t rows = std::min(divide_up(threads_for(steps_), count), batch_);
    const int64_t units = std::min(divide_up(threads_for(1), count), groups_);
    const bool is_cached = weights * int64_t{sizeof(T)} <= kMostCachedBytes;
    if (units == 1 || (rows >= units && (is_cached || batch_ >= rows * kAmpleRows))) {
      return {threads_for(steps_), rows, 1};
    }
    return {threads, 1, units};
  }

  int64_t group_columns() const { return gates_ * group_units_; }

  Matrix<T> packed_group(int64_t pass, int64_t group) const {
    return {packed_ + (pass * groups_ + group) * (width_ + 1) * group_columns(), group_columns()};
  }

  // The weights and the bias of one gate of a group, as columns.
  Product<T> gate_operands(int64_t pass, int64_t group, int64_t gate) const {
    const int64_t first = gate * units_ + group * group_units_;
    const Tensor& bias = passes_[pass].bias;
    return {.columns = std::min(group_units_, units_ - group * group_units_),
            .depth = width_,
            .right = {elements_of<const T>(passes_[pass].weight) + first * width_, 1, width_},
            .addend = bias.defined() ? Matrix<const T>{elements_of<const T>(bias) + first, 0}
                                     : zero_matrix<T>()};
  }

  void pack(const Part& part) const {
    for (int64_t group = part.units.begin(groups_); group < part.units.end(groups_); ++group) {
      const Matrix<T> to = packed_group(part.pass, group);
      if ((group + 1) * group_units_ > units_) std::fill(to.data, to.at(width_ + 1, 0), 0);
      for (int64_t gate = 0; gate < gates_; ++gate) {
        const Product<T> from = gate_operands(part.pass, group, gate);
        kernels_.copy(from.right, width_, from.columns, to.from(0, gate * group_units_));
        kernels_.copy(from.addend, 1, from.columns, to.from(width_, gate * group_units_));
      }
    }
  }

  int64_t position(int64_t pass, int64_t step) const {
    return passes_[pass].reverse ? steps_ - 1 - step : step;
  }

  // h after `step`, which lives in the output, or at step -1 in the input.
  Matrix<T> hidden_after(int64_t pass, int64_t step) const {
    if (step < 0) return {elements_of<T>(passes_[pass].hidden), width_};
    const int64_t features = outputs_[0].size(2);
    return {elements_of<T>(outputs_[0]) + position(pass, step) * batch_ * features + pass * width_,
            features};
  }

  Matrix<T> last_state(int index, int64_t pass) const {
    const int64_t size = outputs_[index].size(2);
    return {elements_of<T>(outputs_[index]) + pass * batch_ * size, size};
  }

  void load_cells() const {
    for (int64_t pass = 0; pass < std::ssize(passes_) && cell_ == prim::Cell::kLstm; ++pass) {
      kernels_.copy(matrix_of<const T>(passes_[pass].cell), batch_, units_, last_state(2, pass));
    }
  }

  void store_hidden() const {
    for (int64_t pass = 0; pass < std::ssize(passes_); ++pass) {
      kernels_.copy(hidden_after(pass, steps_ - 1).as_const(), batch_, width_, last_state(1, pass));
    }
  }

  void multiply_group(int64_t pass, int64_t group, int64_t next, Matrix<const T> hidden,
                      int64_t rows, Matrix<T> out) const {
    if (packed_ != nullptr) {
      const Matrix<const T> weights = packed_group(pass, group).as_const();
      return kernels_.multiply_streamed(
          {rows, group_columns(), width_, hidden, weights, {weights.at(width_, 0), 0}, out},
          packed_group(pass, next).data);
    }
    for (int64_t gate = 0; gate < gates_; ++gate) {
      Product<T> product = gate_operands(pass, group, gate);
      product.rows = rows;
      product.left = hidden;
      product.out = out.from(0, gate * group_units_);
      kernels_.multiply_by_dots(product.transposed());
    }
  }

  void advance(const Part& part, int64_t step) const {
    const int64_t first_row = part.rows.begin(batch_);
    const int64_t end_row = part.rows.end(batch_);
    const int64_t first = part.units.begin(groups_);
    const int64_t end = part.units.end(groups_);
    const Matrix<const T> previous = hidden_after(part.pass, step - 1).as_const();
    const Matrix<T> sums = hidden_gates_.from(part.pass * batch_, 0);
    const Tensor& gates = passes_[part.pass].gates;
    const Matrix<const T> input = {
        elements_of<const T>(gates) + position(part.pass, step) * gates.stride(0), gates.stride(1)};
    // Going to and fro starts each step with the weights that the cache has seen last.
    for (int64_t i = first; i < end; ++i) {
      const int64_t group = step % 2 == 0 ? i : first + end - 1 - i;
      const int64_t next = std::clamp(step % 2 == 0 ? group + 1 : group - 1, first, end - 1);
      for (int64_t row = first_row; row < end_row; ++row) {
        for (int64_t gate = 0; gate < gates_; ++gate) {
          __builtin_prefetch(input.at(row, gate * units_ + group * group_units_), 0, 2);
        }
      }
      multiply_group(part.pass, group, next, previous.from(first_row, 0), end_row - first_row,
                     sums.from(first_row, group * group_columns()));
    }

    const Matrix<T> hidden = unprojected_.data == nullptr
                                 ? hidden_after(part.pass, step)
                                 : unprojected_.from(part.pass * batch_, 0);
    const int64_t unit = first * group_units_;
    const bool has_cells = cell_ == prim::Cell::kLstm;
    for (int64_t row = first_row; row < end_row; ++row) {
      take_step_({std::min(end * group_units_, units_) - unit, input.at(row, unit), units_,
                  sums.at(row, unit * gates_), has_cells ? nullptr : previous.at(row, unit),
                  has_cells ? last_state(2, part.pass).at(row, unit) : nullptr,
                  hidden.at(row, unit)});
    }
  }

  void project(const Part& part, int64_t step) const {
    const int64_t row = part.rows.begin(batch_);
    const int64_t first = part.units.begin(width_);
    const T* projection = elements_of<const T>(passes_[part.pass].projection);
    kernels_.multiply_by_dots(
        {part.units.end(width_) - first,
         part.rows.end(batch_) - row,
         units_,
         {projection + first * units_, units_},
         unprojected_.from(part.pass * batch_ + row, 0).as_const().transposed(),
         zero_matrix<T>(),
         hidden_after(part.pass, step).from(row, first).transposed()});
  }

  const ProductKernels<T>& kernels_ = active_product_kernels<T>();
  const absl::Span<const RecurrentPass> passes_;
  const Tensors outputs_;
  const prim::Cell cell_;
  void (*const take_step_)(const CellStep<T>&) = cell_kernel<T>(cell_);
  const int64_t steps_;
  const int64_t batch_;
  const int64_t width_;
  const int64_t gates_;
  const int64_t units_;
  const int64_t group_units_;
  const int64_t groups_;
  Matrix<T> hidden_gates_;  // These two have a row for each sequence of each pass.
  Matrix<T> unprojected_;
  T* packed_ = nullptr;
};

template <typename T>
absl::Status recur(Context& context, const Launch& launch) {
  RecurrentPass passes[Recurrent::kMaxPasses];
  const int64_t count = launch.outputs[1].size(0);
  for (int64_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(passes[i], read_pass(context, launch, i));
  }
  Recurrence<T> recurrence(launch, absl::MakeConstSpan(passes, count));
  if (launch.outputs.size() < 4) return recurrence.run(context.threads);
  recurrence.pack_into(launch.outputs[3]);
  return absl::OkStatus();
}

}  // namespace

absl::Status run_recurrent(Context& context, const Launch& launch) {
  return run_typed(context, launch, {recur<float>, recur<double>});
}

}  // namespace sconce::cpu
