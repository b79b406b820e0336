#include "sconce/devices/cpu/dense/gate_kernels.h"

#include <cmath>
#include <limits>

#include "sconce/devices/cpu/dense/lanes-inl.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

// Doubles go through the C library, which keeps their precision.
HWY_NOINLINE Vector<double> map_lanes(Vector<double> x, double (*function)(double)) {
  HWY_ALIGN double lanes[kLanesOf<double>];
  hn::Store(x, kTag<double>, lanes);
  for (double& lane : lanes) lane = function(lane);
  return hn::Load(kTag<double>, lanes);
}

HWY_INLINE Floats exp_of(Floats x) { return vector_exp(x); }
HWY_INLINE Floats tanh_of(Floats x) { return vector_tanh(x); }
HWY_INLINE Vector<double> exp_of(Vector<double> x) { return map_lanes(x, std::exp); }
HWY_INLINE Vector<double> tanh_of(Vector<double> x) { return map_lanes(x, std::tanh); }

template <typename V>
HWY_INLINE V sigmoid_of(V x) {
  const V one = hn::Set(hn::DFromV<V>(), 1);
  return one / (one + exp_of(hn::Neg(x)));
}

// Up to a vector of a step's units.
template <typename T>
struct Units {
  HWY_INLINE Vector<T> load(const T* values, int part = 0) const {
    return load_some(values + part * step.units + first, count);
  }
  HWY_INLINE void store(Vector<T> values, T* to) const { store_some(values, to + first, count); }
  HWY_INLINE Vector<T> gate(int part) const {
    return load(step.input_gates, part) + load(step.hidden_gates, part);
  }

  const CellStep<T>& step;
  int64_t first;
  int64_t count;
};

template <typename T>
HWY_INLINE Vector<T> tanh_cell(const Units<T>& units) {
  return tanh_of(units.gate(0));
}

template <typename T>
HWY_INLINE Vector<T> relu_cell(const Units<T>& units) {
  const Vector<T> sum = units.gate(0);
  return hn::IfThenZeroElse(sum < hn::Zero(kTag<T>), sum);  // Keeps NaN.
}

template <typename T>
HWY_INLINE Vector<T> gru_cell(const Units<T>& units) {
  const CellStep<T>& step = units.step;
  const Vector<T> reset = sigmoid_of(units.gate(0));
  const Vector<T> fresh =
      tanh_of(hn::MulAdd(reset, units.load(step.hidden_gates, 2), units.load(step.input_gates, 2)));
  return hn::MulAdd(units.load(step.hidden) - fresh, sigmoid_of(units.gate(1)), fresh);
}

template <typename T>
HWY_INLINE Vector<T> lstm_cell(const Units<T>& units) {
  const Vector<T> added = sigmoid_of(units.gate(0)) * tanh_of(units.gate(2));
  const Vector<T> cell = hn::MulAdd(sigmoid_of(units.gate(1)), units.load(units.step.cell), added);
  units.store(cell, units.step.cell);
  return sigmoid_of(units.gate(3)) * tanh_of(cell);
}

template <typename T, Vector<T> (*kCell)(const Units<T>&)>
void take_step(const CellStep<T>& step) {
  for (int64_t first = 0; first < step.units; first += kLanesOf<T>) {
    const Units<T> units = {step, first, HWY_MIN(step.units - first, kLanesOf<T>)};
    units.store(kCell(units), step.hidden);
  }
}

template <typename T>
void add_scores(const RunningSoftmax<T>& softmax, T* scores, int64_t rows) {
  const int64_t columns = softmax.columns;
  const Vector<T> lowest = hn::Set(kTag<T>, -std::numeric_limits<T>::infinity());
  for (int64_t c = 0; c < columns; c += kLanesOf<T>) {
    const Vector<T> old_peak = hn::LoadU(kTag<T>, softmax.peaks + c);
    Vector<T> peak = old_peak;
    for (int64_t r = 0; r < rows; ++r) {
      peak = hn::Max(peak, hn::LoadU(kTag<T>, scores + r * columns + c));
    }
    // While a column is masked throughout, its terms must be 0 and not NaN.
    const Vector<T> shift = hn::IfThenZeroElse(peak == lowest, peak);
    const Vector<T> correction = exp_of(old_peak - shift);
    Vector<T> total = hn::LoadU(kTag<T>, softmax.totals + c) * correction;
    for (int64_t r = 0; r < rows; ++r) {
      T* score = scores + r * columns + c;
      const Vector<T> term = exp_of(hn::LoadU(kTag<T>, score) - shift);
      hn::StoreU(term, kTag<T>, score);
      total = total + term;
    }
    hn::StoreU(peak, kTag<T>, softmax.peaks + c);
    hn::StoreU(total, kTag<T>, softmax.totals + c);
    hn::StoreU(correction, kTag<T>, softmax.corrections + c);
  }
}

template <typename T>
void scale_columns(T* matrix, int64_t rows, int64_t columns, const T* factors) {
  for (int64_t c = 0; c < columns; c += kLanesOf<T>) {
    const Vector<T> factor = hn::LoadU(kTag<T>, factors + c);
    for (int64_t r = 0; r < rows; ++r) {
      T* element = matrix + r * columns + c;
      hn::StoreU(hn::LoadU(kTag<T>, element) * factor, kTag<T>, element);
    }
  }
}

}  // namespace

template <typename T>
const GateKernels<T>& gate_kernels() {
  static constexpr GateKernels<T> kKernels = {
      .step_tanh = take_step<T, tanh_cell<T>>,
      .step_relu = take_step<T, relu_cell<T>>,
      .step_gru = take_step<T, gru_cell<T>>,
      .step_lstm = take_step<T, lstm_cell<T>>,
      .add_scores = add_scores<T>,
      .scale_columns = scale_columns<T>,
  };
  return kKernels;
}

template const GateKernels<float>& gate_kernels();
template const GateKernels<double>& gate_kernels();

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
