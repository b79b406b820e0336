// A few long sets would leave most of the device idle, so each is then cut into p.parts parts, with a
// team for each. A first launch only summarizes each part, and the second works from the summaries.
#include "teams.cl"

// Declares the team's `set` and `part`, whose elements run from `first` to `end`.
#define JOIN_PART                                                \
  JOIN_TEAM;                                                     \
  const Index set = HAS_PARTS ? REMAINDER(row, sets) : row;      \
  const Index part = HAS_PARTS ? QUOTIENT(row, sets) : 0;        \
  const Index first = part * p.part;                             \
  const Index end = has_row ? MIN(first + p.part, p.length) : 0; \
  const bool has_summaries = HAS_PARTS && !SUMMARIZES

#define SUMMARY(type, k) AT(type, summaries, (k) * p.sets + set)

// A set's statistics come from the summaries if there are any, and otherwise from its elements.
#define EACH_SUMMARY(k) for (Index k = lane; has_summaries && has_row && k < p.parts; k += p.team)
#define EACH_SOURCE(READ, BODY) EACH_READ(first, has_summaries ? 0 : end, READ, BODY)
