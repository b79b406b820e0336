#include "teams.cl"

enum { kPlain, kLog, kSafe };  // As Softmax::Form.

KERNEL {
  SHARED T peaks[GROUP_SIZE];
  SHARED T sums[GROUP_SIZE];
  JOIN_TEAM;
  const Index base = row / p.inner * p.length * p.inner + row % p.inner;
  const Index end = has_row ? p.length : 0;

  T peak = -INFINITY;
  for (Index i = lane; i < end; i += p.team) peak = maximum(peak, GET(x, base + i * p.inner));
  MERGE_TEAM(peak, peaks, maximum);

  T sum = 0;
  for (Index i = lane; i < end; i += p.team) sum += exp(GET(x, base + i * p.inner) - peak);
  MERGE_TEAM(sum, sums, ADD);

  const bool is_hidden = p.form == kSafe && peak == -INFINITY;
  const T scale = p.form == kLog ? log(sum) : 1 / sum;
  for (Index i = lane; i < end; i += p.team) {
    const T shifted = GET(x, base + i * p.inner) - peak;
    PUT(y, base + i * p.inner, p.form == kLog ? shifted - scale : is_hidden ? 0 : exp(shifted) * scale);
  }
}
