// A product that is too thin for tiles. A team computes one element.
#include "epilogue.cl"
#include "teams.cl"

KERNEL {
  SHARED T sums[GROUP_SIZE];
  JOIN_TEAM;
  WALK(base, 3, results, has_row ? row : 0)
  T sum = 0;
  EACH_READ(0, has_row ? p.k : 0, value = MULTIPLY(GET(a, base[0] + i * p.a_term), GET(b, base[1] + i * p.b_term)),
            sum = ADD(sum, value))
  MERGE_TEAM(sum, sums, ADD);
  if (has_row && lane == 0) FINISH(row, has_addend ? ADD(sum, GET(addend, base[2])) : sum)
}
