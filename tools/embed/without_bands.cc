// Stands in for the pass that runs nodes a block of rows at a time.
#include "sconce/devices/cpu/plan/passes.h"

[[gnu::weak]] void sconce::cpu::plan::find_bands(Graph& graph, Backend& backend) {}
