// Every step repeats the same product, and the pool gives a thread the same share of it each time.
// So the weights stay spread over the threads' caches, where they may fit when no one cache would
// do.
#include "sconce/devices/prim/recurrent.h"

#include <algorithm>
#include <optional>

#include "sconce/devices/cpu/dense/gate_kernels.h"
#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using prim::Recurrent;
using prim::RecurrentPass;

constexpr int64_t kLeastUnitsPerThread = 1024;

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
  for (Tensor* tensor : {&pass.weight, &pass.bias, &pass.projection}) {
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

// All passes advance together. The state lives in the outputs for the last h and c, which have a
// row for each sequence of each pass.
template <typename T>
class Recurrence {
 public:
  Recurrence(const Launch& launch, absl::Span<const RecurrentPass> passes)
      : passes_(passes),
        cell_(launch.as<Recurrent>()->cell),
        steps_(launch.outputs[0].size(0)),
        batch_(launch.outputs[0].size(1)),
        width_(launch.outputs[1].size(2)),
        gates_(passes[0].weight.size(0)),
        units_(gates_ / gate_count(cell_)),
        output_(elements_of<T>(launch.outputs[0])),
        hidden_{elements_of<T>(launch.outputs[1]), width_},
        cells_{cell_ == prim::Cell::kLstm ? elements_of<T>(launch.outputs[2]) : nullptr, units_} {}

  absl::Status run(ThreadPool* pool) {
    const int64_t count = std::ssize(passes_);
    const int64_t rows = count * batch_;
    SCONCE_ASSIGN_OR_RETURN(const int64_t bytes,
                            count_elements({rows, gates_ + units_, sizeof(T)}));
    SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes));
    hidden_gates_ = {scratch.slice<T>(), gates_};
    const bool projects = passes_[0].projection.defined();
    unprojected_ = projects ? Matrix<T>{hidden_gates_.at(rows, 0), units_} : hidden_;

    SCONCE_ASSIGN_OR_RETURN(const auto gates, Multiplier<T>::create(pool, gate_product(0), count));
    std::optional<Multiplier<T>> projection;
    if (projects) {
      SCONCE_ASSIGN_OR_RETURN(projection,
                              Multiplier<T>::create(pool, projection_product(0), count));
    }
    load_state();
    for (int64_t step = 0; step < steps_; ++step) {
      gates.run([&](int64_t pass, int) { return gate_product(pass); });
      parallel_for(pool, rows, kLeastUnitsPerThread / units_,
                   [&](int64_t begin, int64_t end) { apply_cell(step, begin, end); });
      if (projects) projection->run([&](int64_t pass, int) { return projection_product(pass); });
      store_output(step);
    }
    return absl::OkStatus();
  }

 private:
  int64_t position(int64_t pass, int64_t step) const {
    return passes_[pass].reverse ? steps_ - 1 - step : step;
  }

  Product<T> gate_product(int64_t pass) const {
    const Tensor& bias = passes_[pass].bias;
    return {batch_,
            gates_,
            width_,
            hidden_.from(pass * batch_, 0).as_const(),
            {elements_of<const T>(passes_[pass].weight), 1, width_},
            bias.defined() ? Matrix<const T>{elements_of<const T>(bias), 0} : zero_matrix<T>(),
            hidden_gates_.from(pass * batch_, 0)};
  }

  Product<T> projection_product(int64_t pass) const {
    return {batch_,
            width_,
            units_,
            unprojected_.from(pass * batch_, 0).as_const(),
            {elements_of<const T>(passes_[pass].projection), 1, units_},
            zero_matrix<T>(),
            hidden_.from(pass * batch_, 0)};
  }

  void load_state() const {
    for (int64_t pass = 0; pass < std::ssize(passes_); ++pass) {
      const int64_t row = pass * batch_;
      kernels_.copy(matrix_of<const T>(passes_[pass].hidden), batch_, width_, hidden_.from(row, 0));
      if (cells_.data == nullptr) continue;
      kernels_.copy(matrix_of<const T>(passes_[pass].cell), batch_, units_, cells_.from(row, 0));
    }
  }

  void apply_cell(int64_t step, int64_t begin, int64_t end) const {
    const auto kernel = cell_kernel<T>(cell_);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t pass = row < batch_ ? 0 : 1;
      const Tensor& gates = passes_[pass].gates;
      const Matrix<const T> input = {elements_of<const T>(gates), gates.stride(0), gates.stride(1)};
      kernel({units_, input.at(position(pass, step), row - pass * batch_), hidden_gates_.at(row, 0),
              cells_.data == nullptr ? nullptr : cells_.at(row, 0), unprojected_.at(row, 0)});
    }
  }

  void store_output(int64_t step) const {
    const int64_t features = std::ssize(passes_) * width_;
    for (int64_t pass = 0; pass < std::ssize(passes_); ++pass) {
      T* to = output_ + position(pass, step) * batch_ * features + pass * width_;
      kernels_.copy(hidden_.from(pass * batch_, 0).as_const(), batch_, width_, {to, features});
    }
  }

  const ProductKernels<T>& kernels_ = active_product_kernels<T>();
  const absl::Span<const RecurrentPass> passes_;
  const prim::Cell cell_;
  const int64_t steps_;
  const int64_t batch_;
  const int64_t width_;
  const int64_t gates_;
  const int64_t units_;
  T* const output_;
  const Matrix<T> hidden_;
  const Matrix<T> cells_;
  Matrix<T> hidden_gates_;
  Matrix<T> unprojected_;
};

template <typename T>
absl::Status recur(Context& context, const Launch& launch) {
  RecurrentPass passes[Recurrent::kMaxPasses];
  const int64_t count = launch.outputs[1].size(0);
  for (int64_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(passes[i], read_pass(context, launch, i));
  }
  return Recurrence<T>(launch, absl::MakeConstSpan(passes, count)).run(context.threads);
}

}  // namespace

absl::Status run_recurrent(Context& context, const Launch& launch) {
  return run_typed(context, launch, {recur<float>, recur<double>});
}

}  // namespace sconce::cpu
