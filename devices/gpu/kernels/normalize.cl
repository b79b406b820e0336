// A team normalizes one set, which lies in runs of p.run neighbours that are p.pitch apart.
#include "teams.cl"

#define RUN_OF(i) (p.run == p.length ? 0 : (i) / p.run)
#define PLACE_OF(i) (base + (i) + RUN_OF(i) * (p.pitch - p.run))

KERNEL {
  SHARED T sums[GROUP_SIZE];
  SHARED T squares[GROUP_SIZE];
  JOIN_TEAM;
  const Index group = row % p.groups;
  const Index base = (row - group) * p.length + group * p.group_step;
  const Index end = has_row ? p.length : 0;

  T mean = 0;
  for (Index i = lane; i < end && p.has_mean; i += p.team) mean += GET(x, PLACE_OF(i));
  MERGE_TEAM(mean, sums, ADD);
  mean /= (T)p.length;

  T spread = 0;
  for (Index i = lane; i < end; i += p.team) {
    const T centred = GET(x, PLACE_OF(i)) - mean;
    spread = MULTIPLY_ADD(centred, centred, spread);
  }
  MERGE_TEAM(spread, squares, ADD);
  const T scale = 1 / sqrt(spread / (T)p.length + p.epsilon);

  for (Index i = lane; i < end; i += p.team) {
    const Index channel = group * p.channels + (p.runs_are_channels ? RUN_OF(i) : i - RUN_OF(i) * p.run);
    T value = (GET(x, PLACE_OF(i)) - mean) * scale;
    if (p.has_weight) value *= AT(T, weight, channel);
    if (p.has_bias) value += AT(T, bias, channel);
    PUT(y, PLACE_OF(i), value);
  }
  if (has_row && lane == 0 && p.has_means) AT(T, means, row) = mean;
  if (has_row && lane == 0 && p.has_scales) AT(T, scales, row) = scale;
}
