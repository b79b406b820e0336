// The threads that help with every module's loops. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_WORKERS_H_
#define SCONCE_DEVICES_SUPPORT_WORKERS_H_

#include "sconce/devices/support/shared_loop.h"

namespace sconce::workers {

// Workers start when a loop first wants them, and end when the last user has gone or the library is
// unloaded. A forked child starts its own.
void add_user();
void remove_user();

// Runs `loop` on this thread and on the workers that are free, or become so before it ends. Workers
// go round the loops of all callers in turn.
void run(SharedLoop& loop);

}  // namespace sconce::workers

#endif  // SCONCE_DEVICES_SUPPORT_WORKERS_H_
