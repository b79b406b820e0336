// One unit of one step of a recurrent layer, given the product `mixed` of its state and weights.
enum { kTanh, kRelu, kGru, kLstm };  // As Cell.

FUNCTION T sigmoid(T a) { return 1 / (1 + exp(-a)); }

#define GIVEN(gate) GET(gates, sample * p.gates_sample + ((gate) * p.units + unit) * p.gates_unit)
#define MIXED(gate) AT(T, mixed, (sample * p.gate_count + (gate)) * p.units + unit)
#define GATE(gate) (GIVEN(gate) + MIXED(gate))

KERNEL {
  const Index i = THREAD_ID;
  if (i >= p.count) return;
  const Index sample = i / p.units;
  const Index unit = i % p.units;
  T h = GATE(0);
  if (p.kind == kTanh) {
    h = tanh(h);
  } else if (p.kind == kRelu) {
    h = maximum(h, 0);
  } else if (p.kind == kGru) {
    const T fresh = tanh(GIVEN(2) + sigmoid(h) * MIXED(2));
    h = fresh + sigmoid(GATE(1)) * (AT(T, hidden, i) - fresh);
  } else {
    const T c = sigmoid(GATE(1)) * AT(T, cell, i) + sigmoid(h) * tanh(GATE(2));
    AT(T, cell, i) = c;
    h = sigmoid(GATE(3)) * tanh(c);
  }
  AT(T, hidden, i) = h;
  if (p.has_y) PUT(y, sample * p.y_sample + unit, h);
}
