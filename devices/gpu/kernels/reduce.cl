// A team reduces one part of the elements of one result. If there are several parts, a second
// launch merges what the first left in `partial`.
#include "teams.cl"

enum { kAsIs, kTruth, kMagnitude, kSquare, kPower };   // What each element counts as.
enum { kSum, kProduct, kLeast, kGreatest, kMoments };  // How they merge.
enum { kKeep, kDivide, kSquareRoot, kRoot };           // What becomes of the total.

// `n` is the position of an extreme or the count of the moments, and -1 before any element.
typedef struct { T value, mean; Index n; } Total;

FUNCTION Total lift(int start, int merging, T x, Index position, T power) {
  Total total = {start == kTruth ? (T)(x != 0) : x, x, position};
#if !IS_INTEGER
  if (start == kMagnitude) total.value = fabs(x);
  if (start == kSquare) total.value = x * x;
  if (start == kPower) total.value = pow(fabs(x), power);
  if (merging == kMoments) total.value = x - x;  // NaN if x is not finite.
  if (merging == kMoments) total.n = 1;
#endif
  return total;
}

FUNCTION Total merge(int merging, Total a, Total b) {
  if (b.n < 0) return a;
  if (a.n < 0) return b;
  if (merging == kSum) {
    a.value = ADD(a.value, b.value);
  } else if (merging == kProduct) {
    a.value = MULTIPLY(a.value, b.value);
#if !IS_INTEGER
  } else if (merging == kMoments) {
    const T gap = b.mean - a.mean;
    const T shift = gap * ((T)b.n / (T)(a.n + b.n));
    a.value += b.value + gap * shift * (T)a.n;
    a.mean = isinf(gap) || IS_NAN(gap) ? a.mean + b.mean : a.mean + shift;
    a.n += b.n;
#endif
  } else {
    const bool is_tie = a.value == b.value || (IS_NAN(a.value) && IS_NAN(b.value));
    const bool is_better = merging == kLeast ? b.value < a.value : b.value > a.value;
    if (is_tie ? b.n < a.n : IS_NAN(b.value) || is_better) return b;
  }
  return a;
}

#define READ_X { WALK(at, 1, reduced, i) value = GET(x, base[0] + at[0]); }
#define MERGE(a, b) merge(MERGING, a, b)

KERNEL {
  SHARED Total totals[GROUP_SIZE];
  JOIN_TEAM;
  const Index result = REMAINDER(row, results);
  const Index first = QUOTIENT(row, results) * p.part;
  const Index end = has_row ? MIN(first + p.part, p.length) : 0;
  WALK(base, 1, kept, result)
  Total total = {0, 0, -1};
  for (Index i = first + lane; READS_PARTIAL && i < end; i += p.team) {
    total = MERGE(total, AT(Total, partial, i * p.results + result));
  }
  EACH_READ(first, READS_PARTIAL ? 0 : end, READ_X, total = MERGE(total, lift(START, MERGING, value, i, p.parameter)))
  MERGE_TEAM(total, totals, MERGE);
  if (!has_row || lane != 0) return;
  if (p.rows > p.results) {
    AT(Total, partial, row) = total;
    return;
  }
#if !IS_INTEGER
  if (p.finish == kDivide) total.value /= p.parameter;
  if (p.finish == kSquareRoot) total.value = sqrt(total.value);
  if (p.finish == kRoot) total.value = pow(total.value, 1 / p.parameter);
#endif
  PUT_ANY(y, row, total.value);
  if (has_positions) AT(i64, positions, row) = total.n;
  if (has_means) PUT(means, row, total.mean);
}
