// Stands in for the pass that finds attention where a model spells it out.
#include "sconce/devices/plan/passes.h"

[[gnu::weak]] void sconce::plan::fuse_attention(Graph& graph) {}
