// A group splits into teams of p.team threads, each of which works along one row. A team's threads
// are neighbours if its row's elements are, and otherwise the teams take turns.

// Declares the thread's `row`, and its `lane` in the team. A row past the last has no elements, but
// its threads must still reach every barrier.
#define JOIN_TEAM                                                                              \
  const int lane_step = IS_INTERLEAVED ? (int)p.teams : 1;                                     \
  const int lane = IS_INTERLEAVED ? QUOTIENT(LOCAL_ID, teams) : LOCAL_ID & (p.team - 1);       \
  const int leader = LOCAL_ID - lane * lane_step;                                              \
  const Index row = GROUP_ID * p.teams + (IS_INTERLEAVED ? leader : QUOTIENT(leader, team));   \
  const bool has_row = row < p.rows

#define OF_LANE(shared, k) shared[leader + (k) * lane_step]

// Runs BODY for each of the thread's positions `i` from `first` to `end`, once the statement READ
// has set its `value`. It reads TURNS of them at a time.
#define EACH_READ(first, end, READ, BODY)                                     \
  for (Index i_ = (first) + lane; i_ < (end); i_ += TURNS * p.team) {         \
    T values_[TURNS];                                                         \
    EACH_TURN {                                                               \
      const Index i = i_ + turn * p.team < (end) ? i_ + turn * p.team : i_;   \
      T value;                                                                \
      READ;                                                                   \
      values_[turn] = value;                                                  \
    }                                                                         \
    EACH_TURN {                                                               \
      const Index i = i_ + turn * p.team;                                     \
      const T value = values_[turn];                                          \
      if (i < (end)) { BODY; }                                                \
    }                                                                         \
  }

// Leaves in each thread's `value` what MERGE makes of the whole team's. The order is fixed, so the
// result repeats exactly.
#define MERGE_TEAM(value, shared, MERGE)                                                  \
  shared[LOCAL_ID] = value;                                                               \
  BARRIER;                                                                                \
  if (lane < 16) {                                                                        \
    for (int k_ = lane + 16; k_ < p.team; k_ += 16) value = MERGE(value, OF_LANE(shared, k_)); \
    shared[LOCAL_ID] = value;                                                             \
  }                                                                                       \
  BARRIER;                                                                                \
  value = OF_LANE(shared, 0);                                                             \
  for (int k_ = 1; k_ < MIN(p.team, 16); ++k_) value = MERGE(value, OF_LANE(shared, k_))
