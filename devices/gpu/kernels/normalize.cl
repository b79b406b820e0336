// Normalizes sets, each of which lies in runs of p.run neighbours that are p.pitch apart.
#include "parts.cl"

#define RUN_OF(i) (IS_ONE_RUN ? 0 : QUOTIENT(i, run))
#define PLACE_OF(i) (base + (i) + RUN_OF(i) * (p.pitch - p.run))
#define CHANNEL_OF(i) (group * p.channels + (RUNS_ARE_CHANNELS ? RUN_OF(i) : (i) - RUN_OF(i) * p.run))
#define X(i) GET(x, PLACE_OF(i))
#define LENGTH_OF(k) ((T)MIN(p.part, p.length - (k) * p.part))

typedef struct { T mean, spread; } Summary;

KERNEL {
  SHARED T sums[GROUP_SIZE];
  SHARED T squares[GROUP_SIZE];
  JOIN_PART;
  const Index group = REMAINDER(set, groups);
  const Index base = (set - group) * p.length + group * p.group_step;

  T mean = 0;
  if (HAS_MEAN) {
    EACH_SUMMARY(k) mean += SUMMARY(Summary, k).mean * LENGTH_OF(k);
    EACH_SOURCE(value = X(i), mean += value)
  }
  MERGE_TEAM(mean, sums, ADD);
  mean /= SUMMARIZES ? LENGTH_OF(part) : (T)p.length;

  T spread = 0;
  EACH_SUMMARY(k) {
    const T gap = SUMMARY(Summary, k).mean - mean;
    spread += SUMMARY(Summary, k).spread + gap * gap * LENGTH_OF(k);
  }
  EACH_SOURCE(value = X(i), spread = MULTIPLY_ADD(value - mean, value - mean, spread))
  MERGE_TEAM(spread, squares, ADD);

  const bool leads = has_row && lane == 0;
  if (SUMMARIZES) {
    const Summary summary = {mean, spread};
    if (leads) SUMMARY(Summary, part) = summary;
    return;
  }
  const T scale = 1 / sqrt(spread / (T)p.length + p.epsilon);
  EACH_READ(first, end,
            value = (X(i) - mean) * scale;
            if (has_weight) value *= AT(T, weight, CHANNEL_OF(i));
            if (has_bias) value += AT(T, bias, CHANNEL_OF(i)),
            PUT(y, PLACE_OF(i), value))
  if (leads && part == 0 && has_means) AT(T, means, set) = mean;
  if (leads && part == 0 && has_scales) AT(T, scales, set) = scale;
}
