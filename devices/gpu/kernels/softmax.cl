#include "parts.cl"

enum { kPlain, kLog, kSafe };  // As Softmax::Form.

typedef struct { T peak, sum; } Summary;

#define X(i) GET(x, base + (i) * p.inner)

KERNEL {
  SHARED T peaks[GROUP_SIZE];
  SHARED T sums[GROUP_SIZE];
  JOIN_PART;
  const Index base = QUOTIENT(set, inner) * p.length * p.inner + REMAINDER(set, inner);

  T peak = -INFINITY;
  EACH_SUMMARY(k) peak = maximum(peak, SUMMARY(Summary, k).peak);
  EACH_SOURCE(value = X(i), peak = maximum(peak, value))
  MERGE_TEAM(peak, peaks, maximum);

  const T level = peak == -INFINITY ? 0 : peak;  // So that a hidden part sums to 0, and not NaN.
  T sum = 0;
  EACH_SUMMARY(k) sum += SUMMARY(Summary, k).sum * exp(SUMMARY(Summary, k).peak - level);
  EACH_SOURCE(value = X(i), sum += exp(value - level))
  MERGE_TEAM(sum, sums, ADD);

  if (SUMMARIZES) {
    const Summary summary = {peak, sum};
    if (has_row && lane == 0) SUMMARY(Summary, part) = summary;
    return;
  }
  const bool is_hidden = FORM == kSafe && peak == -INFINITY;
  const T scale = FORM == kLog ? log(sum) : 1 / sum;
  EACH_READ(first, end, value = X(i),
            PUT(y, base + i * p.inner, FORM == kLog ? value - peak - scale : is_hidden ? 0 : exp(value - peak) * scale))
}
