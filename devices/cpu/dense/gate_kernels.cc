#include "sconce/devices/cpu/dense/gate_kernels.h"

#include <cmath>
#include <limits>

#include "sconce/devices/cpu/double_math-inl.h"
#include "sconce/devices/cpu/lanes-inl.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

HWY_INLINE Floats tanh_of(Floats x) { return vector_tanh(x); }
HWY_INLINE Doubles tanh_of(Doubles x) { return double_tanh(x); }

// exp(x) for x <= 0 or NaN, which takes half the steps of the general one.
HWY_INLINE Floats decay_of(Floats x) {
  // The sum's low bits are the biased exponent of 2^n, with n the integer nearest to x / ln(2).
  const Floats rounder = splat(0x1.8p23F + 127);
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), rounder);
  const Floats r = hn::MulAdd(shifted - rounder, splat(-0.693147182F), x);
  const auto bits = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<FloatTag>(), shifted));
  const Floats series = polynomial(r, 1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 0.5F, 1.F, 1.F);
  return hn::IfThenZeroElse(x < splat(-87.F), series * hn::BitCast(kFloats, bits));
}
HWY_NOINLINE Doubles decay_of(Doubles x) { return double_exp(x); }

template <typename V>
HWY_INLINE V sigmoid_of(V x) {
  const hn::DFromV<V> tag;
  const V one = hn::Set(tag, 1);
  const V decay = decay_of(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < hn::Zero(tag), decay, one) / (one + decay);
}

// Up to a vector of a step's units.
template <typename T, int kGates>
struct Units {
  HWY_INLINE Vector<T> load(const T* values) const { return load_some(values + first, count); }
  HWY_INLINE void store(Vector<T> values, T* to) const { store_some(values, to + first, count); }
  HWY_INLINE Vector<T> input(int gate) const {
    return load(step.input_gates + gate * step.gate_stride);
  }
  HWY_INLINE Vector<T> hidden(int gate) const {
    return load_some(step.hidden_gates + first * kGates + gate * kLanesOf<T>, count);
  }
  HWY_INLINE Vector<T> sum(int gate) const { return input(gate) + hidden(gate); }

  const CellStep<T>& step;
  int64_t first;
  int64_t count;
};

template <typename T>
HWY_INLINE Vector<T> tanh_cell(const Units<T, 1>& units) {
  return tanh_of(units.sum(0));
}

template <typename T>
HWY_INLINE Vector<T> relu_cell(const Units<T, 1>& units) {
  const Vector<T> sum = units.sum(0);
  return hn::IfThenZeroElse(sum < hn::Zero(kTag<T>), sum);  // Keeps NaN.
}

template <typename T>
HWY_INLINE Vector<T> gru_cell(const Units<T, 3>& units) {
  const Vector<T> reset = sigmoid_of(units.sum(0));
  const Vector<T> fresh = tanh_of(hn::MulAdd(reset, units.hidden(2), units.input(2)));
  return hn::MulAdd(units.load(units.step.previous) - fresh, sigmoid_of(units.sum(1)), fresh);
}

template <typename T>
HWY_INLINE Vector<T> lstm_cell(const Units<T, 4>& units) {
  const Vector<T> added = sigmoid_of(units.sum(0)) * tanh_of(units.sum(2));
  return hn::MulAdd(sigmoid_of(units.sum(1)), units.load(units.step.cell), added);
}

template <typename T>
HWY_INLINE Vector<T> lstm_output(const Units<T, 4>& units) {
  return sigmoid_of(units.sum(3)) * tanh_of(units.load(units.step.cell));
}

template <typename T, int kGates, Vector<T> (*kCell)(const Units<T, kGates>&)>
HWY_INLINE void map_units(const CellStep<T>& shared, T* to) {
  const CellStep<T> step = shared;  // No store can change a copy.
  int64_t first = 0;
  for (; first + kLanesOf<T> <= step.units; first += kLanesOf<T>) {
    const Units<T, kGates> units = {step, first, kLanesOf<T>};
    units.store(kCell(units), to);
  }
  if (first == step.units) return;
  const Units<T, kGates> rest = {step, first, step.units - first};
  rest.store(kCell(rest), to);
}

template <typename T, int kGates, Vector<T> (*kCell)(const Units<T, kGates>&)>
void take_step(const CellStep<T>& step) {
  map_units<T, kGates, kCell>(step, step.hidden);
}

// Two short chains of operations overlap better than one long one.
template <typename T>
void take_lstm_step(const CellStep<T>& step) {
  map_units<T, 4, lstm_cell<T>>(step, step.cell);
  map_units<T, 4, lstm_output<T>>(step, step.hidden);
}

// The highest of `peak` and the vectors that lie `stride` apart, in independent chains.
template <typename T>
HWY_INLINE Vector<T> highest(Vector<T> peak, const T* scores, int64_t rows, int64_t stride) {
  const auto at = [&](int64_t row) HWY_ATTR { return hn::LoadU(kTag<T>, scores + row * stride); };
  int64_t r = 0;
  for (; r + 4 <= rows; r += 4) {
    peak = hn::Max(peak, hn::Max(hn::Max(at(r), at(r + 1)), hn::Max(at(r + 2), at(r + 3))));
  }
  for (; r < rows; ++r) peak = hn::Max(peak, at(r));
  return peak;
}

template <typename T>
void add_scores(const RunningSoftmax<T>& softmax, T* scores, int64_t rows) {
  const int64_t columns = softmax.columns;
  const Vector<T> lowest = hn::Set(kTag<T>, -std::numeric_limits<T>::infinity());
  for (int64_t c = 0; c < columns; c += kLanesOf<T>) {
    const Vector<T> old_peak = hn::LoadU(kTag<T>, softmax.peaks + c);
    const Vector<T> peak = highest(old_peak, scores + c, rows, columns);
    // While a column is masked throughout, its terms must be 0 and not NaN.
    const Vector<T> shift = hn::IfThenZeroElse(peak == lowest, peak);
    const Vector<T> correction = decay_of(old_peak - shift);
    Vector<T> total = hn::LoadU(kTag<T>, softmax.totals + c) * correction;
    for (int64_t r = 0; r < rows; ++r) {
      T* score = scores + r * columns + c;
      const Vector<T> term = decay_of(hn::LoadU(kTag<T>, score) - shift);
      hn::StoreU(term, kTag<T>, score);
      total = total + term;
    }
    hn::StoreU(peak, kTag<T>, softmax.peaks + c);
    hn::StoreU(total, kTag<T>, softmax.totals + c);
    hn::StoreU(correction, kTag<T>, softmax.corrections + c);
  }
}

template <typename T>
void replace_scores(T* scores, int64_t rows, int64_t columns, const Matrix<const T>& mask) {
  for (int64_t r = 0; r < rows; ++r, scores += columns) {
    for (int64_t c = 0; c < columns; c += kLanesOf<T>) {
      const Vector<T> given = mask.column_stride == 0 ? hn::Set(kTag<T>, *mask.at(r, 0))
                                                      : hn::LoadU(kTag<T>, mask.at(r, c));
      hn::StoreU(hn::IfThenElse(hn::IsNaN(given), hn::LoadU(kTag<T>, scores + c), given), kTag<T>,
                 scores + c);
    }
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
      .step_tanh = take_step<T, 1, tanh_cell<T>>,
      .step_relu = take_step<T, 1, relu_cell<T>>,
      .step_gru = take_step<T, 3, gru_cell<T>>,
      .step_lstm = take_lstm_step<T>,
      .add_scores = add_scores<T>,
      .replace_scores = replace_scores<T>,
      .scale_columns = scale_columns<T>,
  };
  return kKernels;
}

template const GateKernels<float>& gate_kernels();
template const GateKernels<double>& gate_kernels();

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
