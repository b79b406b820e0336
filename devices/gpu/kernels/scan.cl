// Each lane totals one stretch of its part, and then goes over it again from what came before.
#include "parts.cl"

enum { kSum, kProduct, kLogSumExp, kLeast, kGreatest };  // As Scan::Op.

typedef struct { T value; Index position; } Total;  // At -1 before any element.

FUNCTION Total extend(int op, Total a, Total b) {
  if (b.position < 0) return a;
  if (a.position < 0) return b;
  if (op == kSum) {
    b.value = ADD(a.value, b.value);
  } else if (op == kProduct) {
    b.value = MULTIPLY(a.value, b.value);
#if !IS_INTEGER
  } else if (op == kLogSumExp) {
    const T high = maximum(a.value, b.value);
    b.value = isinf(high) ? high : high + log1p(exp(minimum(a.value, b.value) - high));
#endif
  } else if (!IS_NAN(b.value) && !(op == kLeast ? b.value <= a.value : b.value >= a.value)) {
    return a;
  }
  return b;
}

KERNEL {
  SHARED Total totals[GROUP_SIZE];
  JOIN_PART;
  const Index base = set / p.inner * p.length * p.inner + set % p.inner;
  const Index stretch = (p.part + p.team - 1) / p.team;
  const Index start = first + lane * stretch;
  const Index stop = MIN(start + stretch, end);
  Total total = {0, -1};
  for (Index i = start; i < stop && (SUMMARIZES || lane + 1 < p.team); ++i) {
    const Total next = {GET(x, base + i * p.inner), i};
    total = extend(p.op, total, next);
  }
  totals[LOCAL_ID] = total;
  BARRIER;
  total.position = -1;
  if (SUMMARIZES) {
    if (!has_row || lane != 0) return;
    for (int k = 0; k < p.team; ++k) total = extend(p.op, total, OF_LANE(totals, k));
    SUMMARY(Total, part) = total;
    return;
  }
  for (Index k = 0; k < part && has_row; ++k) total = extend(p.op, total, SUMMARY(Total, k));
  for (int k = 0; k < lane; ++k) total = extend(p.op, total, OF_LANE(totals, k));
  for (Index i = start; i < stop; ++i) {
    const Index at = base + i * p.inner;
    const Total next = {GET(x, at), i};
    total = extend(p.op, total, next);
    PUT(y, at, total.value);
    if (has_positions) AT(i64, positions, at) = total.position;
  }
}
