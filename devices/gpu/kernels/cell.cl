// One step of a recurrent layer. A team gives one unit of one sample. With MULTIPLIES it mixes the
// state by the weights itself, and `addend` is the bias. Otherwise that holds the product too.
#include "teams.cl"

enum { kTanh, kRelu, kGru, kLstm };  // As Cell.

#define MOST_GATES 4

typedef struct { T of[MOST_GATES]; } Gates;

FUNCTION Gates add_gates(Gates a, Gates b) {
  EACH(gate, MOST_GATES) a.of[gate] += b.of[gate];
  return a;
}

FUNCTION T sigmoid(T a) { return 1 / (1 + exp(-a)); }

#define EACH_GATE EACH(gate, MOST_GATES) if (gate < GATE_COUNT)
#define COLUMN (gate * p.units + unit)
#define GATE(gate) (given.of[gate] + mixed.of[gate])

KERNEL {
  SHARED Gates sums[GROUP_SIZE];
  JOIN_TEAM;
  // A group's teams share their weights if there are any to read.
  const Index position = has_row ? row : 0;
  const Index sample = MULTIPLIES ? REMAINDER(position, samples) : QUOTIENT(position, units);
  const Index unit = MULTIPLIES ? QUOTIENT(position, samples) : REMAINDER(position, units);
  Gates given = {{0}}, mixed = {{0}};
  EACH_GATE {
    given.of[gate] = GET(gates, sample * p.gates_sample + COLUMN * p.gates_unit);
    if (has_addend && lane == 0) mixed.of[gate] = AT(T, addend, sample * p.addend_sample + COLUMN * p.addend_unit);
  }
  for (Index k = lane; MULTIPLIES && k < p.width; k += p.team) {
    const T state = AT(T, before, sample * p.width + k);
    EACH_GATE mixed.of[gate] = MULTIPLY_ADD(state, AT(T, weight, k * p.weight_term + COLUMN * p.weight_unit), mixed.of[gate]);
  }
  MERGE_TEAM(mixed, sums, add_gates);
  if (!has_row || lane != 0) return;

  const Index i = sample * p.units + unit;
  T h = GATE(0);
  if (KIND == kTanh) {
    h = tanh(h);
  } else if (KIND == kRelu) {
    h = maximum(h, 0);
  } else if (KIND == kGru) {
    const T fresh = tanh(given.of[2] + sigmoid(h) * mixed.of[2]);
    h = fresh + sigmoid(GATE(1)) * (AT(T, before, i) - fresh);
  } else {
    const T c = sigmoid(GATE(1)) * AT(T, cell, i) + sigmoid(h) * tanh(GATE(2));
    AT(T, cell, i) = c;
    h = sigmoid(GATE(3)) * tanh(c);
  }
  AT(T, after, i) = h;
  if (!PROJECTS) PUT(y, sample * p.y_sample + unit, h);
}
