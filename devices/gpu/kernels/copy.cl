// Copies or fills pieces of SIZE bytes.
KERNEL {
  if (!HAS_TURN(0)) return;
  const Bits filling = {(u64)p.low, (u64)p.high};
  Bits pieces[TURNS];
  Index places[TURNS];
  EACH_TURN {
    WALK(at, 2, elements, TURN_POSITION)
    places[turn] = at[0];
    pieces[turn] = has_from ? load_bits(BYTES(from), SIZE, at[1]) : filling;
  }
  EACH_TURN {
    if (HAS_TURN(turn)) store_bits(BYTES(to), SIZE, places[turn], pieces[turn]);
  }
}
