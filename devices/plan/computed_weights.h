// Computes once what a model computes from its weights alone in every call.
#ifndef SCONCE_DEVICES_PLAN_COMPUTED_WEIGHTS_H_
#define SCONCE_DEVICES_PLAN_COMPUTED_WEIGHTS_H_

#include "sconce/devices/context.h"

namespace sconce::plan {

// If all that `launch` reads on the CPU is constant, makes its output mirror the result, which is
// kept with the largest input and is a weight in turn. Returns false if the launch has yet to be
// run.
bool reuse_computed_weight(Context& context, const Launch& launch);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_COMPUTED_WEIGHTS_H_
