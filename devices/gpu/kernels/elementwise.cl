// An elementwise program. The host supplies either the PROGRAM as code, or the CASES with which
// this kernel interprets any program.
#include "steps.cl"

KERNEL {
  if (!HAS_TURN(0)) return;
#ifdef PROGRAM
  T inputs[TURNS][OPERANDS];
  Index places[TURNS];
  EACH_TURN {
    WALK(at, OPERANDS, elements, TURN_POSITION)
    places[turn] = at[0];
    READ_INPUTS(inputs[turn])
  }
  EACH_TURN {
    if (!HAS_TURN(turn)) break;
    PROGRAM(inputs[turn])
    PUT_ANY(y, places[turn], result);
  }
#else
  WALK(at, OPERANDS, elements, THREAD_ID)
  T slots[SLOTS];
  for (int k = 0; k < p.inputs; ++k) {
    GLOBAL const char* bytes = k == 0 ? BYTES(x0) : k == 1 ? BYTES(x1) : k == 2 ? BYTES(x2)
                             : k == 3 ? BYTES(x3) : k == 4 ? BYTES(x4) : k == 5 ? BYTES(x5)
                             : k == 6 ? BYTES(x6) : BYTES(x7);
    const int dtype = k == 0 ? x0_dtype : k == 1 ? x1_dtype : k == 2 ? x2_dtype : k == 3 ? x3_dtype
                    : k == 4 ? x4_dtype : k == 5 ? x5_dtype : k == 6 ? x6_dtype : x7_dtype;
    slots[k] = load_any(bytes, dtype, at[1 + k]);
  }
  for (int k = 0; k < p.constant_count; ++k) slots[FIRST_CONSTANT + k] = p.constants[k];
  T result = 0;
  for (int k = 0; k < p.step_count; ++k) {
    const int step = p.steps[k];
    const T a = slots[step >> 8 & 255];
    const T b = slots[step >> 16 & 255];
    const T c = slots[step >> 24];
    switch (step & 255) { CASES }
    slots[FIRST_STEP + k] = result;
  }
  PUT_ANY(y, at[0], result);
#endif
}
