#ifndef SCONCE_DEVICES_META_META_BACKEND_H_
#define SCONCE_DEVICES_META_META_BACKEND_H_

#include "sconce/devices/backend.h"

namespace sconce::meta {

// Accepts every primitive and computes nothing, so running on it is shape inference.
Backend& backend();

}  // namespace sconce::meta

#endif  // SCONCE_DEVICES_META_META_BACKEND_H_
