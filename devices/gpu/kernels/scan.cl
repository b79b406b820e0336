// Each lane totals one stretch of its row, and then goes over it again from what came before.
#include "teams.cl"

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
  JOIN_TEAM;
  const Index base = row / p.inner * p.length * p.inner + row % p.inner;
  const Index stretch = (p.length + p.team - 1) / p.team;
  const Index end = has_row ? MIN((lane + 1) * stretch, p.length) : 0;
  Total total = {0, -1};
  for (Index i = lane * stretch; i < end && lane + 1 < p.team; ++i) {
    const Total next = {GET(x, base + i * p.inner), i};
    total = extend(p.op, total, next);
  }
  totals[LOCAL_ID] = total;
  BARRIER;
  total.position = -1;
  for (int k = 0; k < lane; ++k) total = extend(p.op, total, OF_LANE(totals, k));
  for (Index i = lane * stretch; i < end; ++i) {
    const Index at = base + i * p.inner;
    const Total next = {GET(x, at), i};
    total = extend(p.op, total, next);
    PUT(y, at, total.value);
    if (p.has_positions) AT(i64, positions, at) = total.position;
  }
}
