// Recurrent layers.
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/gpu/call.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

using prim::Recurrent;

// Up to this many multiplications in a step, the cell's kernel makes them, and so saves a launch.
constexpr int64_t kMostWorkInCell = int64_t{1} << 23;

absl::Status copy(Gpu& gpu, const Tensor& from, const Tensor& to) {
  return run(gpu, prim::Copy{}, {from}, {to});
}

// One direction of a recurrent layer. Its state is kept in the working dtype.
class Pass {
 public:
  Pass(Gpu& gpu, const Launch& launch, int64_t index)
      : gpu_(gpu),
        layer_(*launch.as<Recurrent>()),
        inputs_(launch.inputs.subspan(index * Recurrent::kInputsPerPass)),
        outputs_(launch.outputs),
        index_(index),
        dtype_(working_dtype(outputs_[0].dtype())),
        batch_(inputs_[kGates].size(1)),
        gates_(inputs_[kGates].size(2)),
        units_(gates_ / prim::gate_count(layer_.cell)),
        width_(inputs_[kHidden].size(1)) {}

  absl::Status run() {
    SCONCE_RETURN_IF_ERROR(prepare());
    const int64_t steps = inputs_[kGates].size(0);
    for (int64_t i = 0; i < steps; ++i) {
      SCONCE_RETURN_IF_ERROR(step(layer_.reverse[index_] ? steps - 1 - i : i));
    }
    SCONCE_RETURN_IF_ERROR(keep(hidden_, outputs_[1]));
    return cell_.defined() ? keep(cell_, outputs_[2]) : absl::OkStatus();
  }

 private:
  enum Input : uint8_t { kGates, kWeight, kBias, kProjection, kHidden, kCell };

  absl::StatusOr<Tensor> working_copy(const Tensor& x) {
    if (!x.defined()) return x;
    SCONCE_ASSIGN_OR_RETURN(Tensor result, gpu_.scratch(x.sizes(), dtype_));
    SCONCE_RETURN_IF_ERROR(copy(gpu_, x, result));
    return result;
  }

  absl::StatusOr<Tensor> widened(const Tensor& x) {
    return x.dtype() == dtype_ ? x : working_copy(x);
  }

  absl::StatusOr<Tensor> transposed_factor(const Tensor& matrix) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor x, widened(matrix));
    return view(x, {x.size(1), x.size(0)}, {x.stride(1), x.stride(0)});
  }

  absl::Status prepare() {
    SCONCE_ASSIGN_OR_RETURN(hidden_, working_copy(inputs_[kHidden]));
    SCONCE_ASSIGN_OR_RETURN(cell_, working_copy(inputs_[kCell]));
    SCONCE_ASSIGN_OR_RETURN(weight_, transposed_factor(inputs_[kWeight]));
    SCONCE_ASSIGN_OR_RETURN(fresh_, gpu_.scratch({batch_, units_}, dtype_));
    if (work_of(weight_, batch_) > kMostWorkInCell) {
      SCONCE_ASSIGN_OR_RETURN(mixed_, gpu_.scratch({batch_, gates_}, dtype_));
    }
    if (inputs_[kBias].defined()) {
      SCONCE_ASSIGN_OR_RETURN(bias_, widened(inputs_[kBias]));
      SCONCE_ASSIGN_OR_RETURN(bias_, view(bias_, {batch_, gates_}, {0, bias_.stride(0)}));
    }
    if (inputs_[kProjection].defined()) {
      SCONCE_ASSIGN_OR_RETURN(projection_, transposed_factor(inputs_[kProjection]));
    }
    return absl::OkStatus();
  }

  absl::Status step(int64_t t) {
    const Tensor& all = inputs_[kGates];
    const Tensor& out = outputs_[0];
    SCONCE_ASSIGN_OR_RETURN(const Tensor gates, view(all, all.sizes().subspan(1),
                                                     all.strides().subspan(1), t * all.stride(0)));
    SCONCE_ASSIGN_OR_RETURN(const Tensor y, view(out, {batch_, width_}, {out.size(2), 1},
                                                 t * batch_ * out.size(2) + index_ * width_));
    if (mixed_.defined())
      SCONCE_RETURN_IF_ERROR(gpu::run(gpu_, prim::Matmul{}, {hidden_, weight_, bias_}, {mixed_}));
    SCONCE_RETURN_IF_ERROR(run_cell(gates, y));
    if (!projection_.defined()) {
      std::swap(hidden_, fresh_);
      return absl::OkStatus();
    }
    SCONCE_RETURN_IF_ERROR(
        gpu::run(gpu_, prim::Matmul{}, {fresh_, projection_, Tensor()}, {hidden_}));
    return copy(gpu_, hidden_, y);
  }

  absl::Status run_cell(const Tensor& gates, const Tensor& y) {
    const bool multiplies = !mixed_.defined();
    const Tensor& addend = multiplies ? bias_ : mixed_;
    const int64_t rows = batch_ * units_;
    if (rows == 0) return absl::OkStatus();
    return Call(gpu_, "cell", dtype_, work_of(weight_, batch_))
        .tensor("gates", gates)
        .index("gates_sample", gates.stride(0))
        .index("gates_unit", gates.stride(1))
        .buffer("addend", addend)
        .has("addend", addend)
        .index("addend_sample", addend.defined() ? addend.stride(0) : 0)
        .index("addend_unit", addend.defined() ? addend.stride(1) : 0)
        .buffer("weight", weight_)
        .index("weight_term", weight_.stride(0))
        .index("weight_unit", weight_.stride(1))
        .buffer("before", hidden_)
        .buffer("after", fresh_)
        .buffer("cell", cell_)
        .tensor("y", y)
        .index("y_sample", y.stride(0))
        .choice("MULTIPLIES", multiplies)
        .choice("PROJECTS", projection_.defined())
        .choice("KIND", static_cast<int64_t>(layer_.cell))
        .choice("GATE_COUNT", prim::gate_count(layer_.cell))
        .divisor("samples", batch_)
        .divisor("units", units_)
        .index("width", width_)
        .run_teams(rows, multiplies ? choose_team(rows, width_, false) : 1, false);
  }

  absl::Status keep(const Tensor& state, const Tensor& states) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor place,
                            view(states, state.sizes(), state.strides(), index_ * state.numel()));
    return copy(gpu_, state, place);
  }

  Gpu& gpu_;
  const Recurrent& layer_;
  const Tensors inputs_;
  const Tensors outputs_;
  const int64_t index_;
  const DType dtype_;
  const int64_t batch_, gates_, units_, width_;
  Tensor hidden_, cell_, weight_, bias_, projection_;
  Tensor mixed_;  // The state times the weight, unless the cell makes that.
  Tensor fresh_;  // What the cell gives.
};

}  // namespace

absl::Status run_recurrent(Gpu& gpu, const Launch& launch) {
  for (int64_t i = 0; i < std::ssize(launch.inputs) / Recurrent::kInputsPerPass; ++i) {
    SCONCE_RETURN_IF_ERROR(Pass(gpu, launch, i).run());
  }
  return absl::OkStatus();
}

}  // namespace sconce::gpu
