// Turns a function of vectors into a step that maps it over a tile, for lanes of any type.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_STEP_LOOP_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_STEP_LOOP_INL_H_

#include <cstring>

#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

// For the lanes that are too rare to deserve vector code.
template <typename T, typename V>
HWY_NOINLINE V each_lane(T (*function)(T, T), V a, V b) {
  HWY_ALIGN T first[kLanesOf<T>];
  HWY_ALIGN T second[kLanesOf<T>];
  hn::Store(a, kTag<T>, first);
  hn::Store(b, kTag<T>, second);
  for (int64_t i = 0; i < kLanesOf<T>; ++i) first[i] = function(first[i], second[i]);
  return hn::Load(kTag<T>, first);
}

// By bytes, because a complex64 passes for a double but is only aligned as a float is.
template <typename T>
HWY_INLINE Vector<T> repeat_first(const T* data) {
  T value;
  hwy::CopyBytes<sizeof(T)>(data, &value);
  return hn::Set(kTag<T>, value);
}

// Copies fewer elements than a vector holds to or from one, and touches no memory past them.
template <typename T>
HWY_INLINE void load_tail(const T* from, int64_t count, T* lanes) {
#if HWY_MEM_OPS_MIGHT_FAULT
  hn::Store(repeat_first(from), kTag<T>, lanes);
  copy_few(from, count, lanes);
#else
  const auto first = hn::FirstN(kTag<T>, count);
  hn::Store(hn::IfThenElse(first, hn::MaskedLoad(first, kTag<T>, from), repeat_first(from)),
            kTag<T>, lanes);
#endif
}

template <typename T>
HWY_INLINE void store_tail(const T* lanes, int64_t count, T* to) {
#if HWY_MEM_OPS_MIGHT_FAULT
  copy_few(lanes, count, to);
#else
  hn::BlendedStore(hn::Load(kTag<T>, lanes), hn::FirstN(kTag<T>, count), kTag<T>, to);
#endif
}

// One row of each operand. A repeated value is read from a copy as wide as a vector, with the index
// masked to 0, so that one loop serves every mix of rows and repeated values.
template <typename T>
struct Rows {
  const T* data[3];
  int64_t masks[3];
};

// All that is compiled for each step. `count` is a whole number of vectors.
template <typename T, auto kFunction, int... kOperands>
void map_vectors(const Rows<T>& shared, T* result, int64_t count) {
  const T* const data[] = {shared.data[kOperands]...};
  const int64_t masks[] = {shared.masks[kOperands]...};
  int64_t i = 0;
  do {
    // A core fetches memory much faster if it is told ahead, above all of what it will write.
    constexpr int64_t kAhead = 2048 / sizeof(T);
    if constexpr ((kLanesOf<T>) > 1) {
      __builtin_prefetch(result + i + kAhead);
      __builtin_prefetch(data[0] + i + kAhead);
    }
    hn::StoreU(kFunction(hn::LoadU(kTag<T>, data[kOperands] + (i & masks[kOperands]))...), kTag<T>,
               result + i);
    i += kLanesOf<T>;
  } while (i < count);
}

template <typename T, int kArity>
HWY_NOINLINE bool map_rows(const StepCall& call, void (*map)(const Rows<T>&, T*, int64_t)) {
  const int64_t tail = call.size.columns & (kLanesOf<T> - 1);
  const int64_t whole = call.size.columns - tail;
  HWY_ALIGN T lanes[kArity + 1][kLanesOf<T>];
  Rows<T> rows;
  for (int64_t row = 0; row < call.size.rows; ++row) {
    T* result = call.result.row<T>(row);
    HWY_UNROLL(3)
    for (int k = 0; k < kArity; ++k) {
      const T* data = call.operands[k].row<T>(row);
      rows.masks[k] = -call.operands[k].column_step;
      if (rows.masks[k] == 0) hn::Store(repeat_first(data), kTag<T>, lanes[k]);
      rows.data[k] = rows.masks[k] == 0 ? lanes[k] : data;
    }
    if (whole > 0) map(rows, result, whole);
    if (tail == 0) continue;
    HWY_UNROLL(3)
    for (int k = 0; k < kArity; ++k) {
      if (rows.masks[k] != 0) load_tail(rows.data[k] + whole, tail, lanes[k]);
      rows.data[k] = lanes[k];
    }
    map(rows, lanes[kArity], kLanesOf<T>);
    store_tail(lanes[kArity], tail, result + whole);
  }
  return true;
}

template <typename T, auto kFunction, int... kOperands>
bool map_tile(const StepCall& call) {
  return map_rows<T, sizeof...(kOperands)>(call, map_vectors<T, kFunction, kOperands...>);
}

template <typename T, Vector<T> (*kFunction)(Vector<T>)>
inline constexpr StepFunction kUnary = map_tile<T, kFunction, 0>;
template <typename T, Vector<T> (*kFunction)(Vector<T>, Vector<T>)>
inline constexpr StepFunction kBinary = map_tile<T, kFunction, 0, 1>;
template <typename T, Vector<T> (*kFunction)(Vector<T>, Vector<T>, Vector<T>)>
inline constexpr StepFunction kTernary = map_tile<T, kFunction, 0, 1, 2>;

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_STEP_LOOP_INL_H_
