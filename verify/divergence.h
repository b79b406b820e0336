// Finds the first operator at which two devices part. Internal.
#ifndef SCONCE_VERIFY_DIVERGENCE_H_
#define SCONCE_VERIFY_DIVERGENCE_H_

#include <optional>

#include "sconce/verify/case.h"
#include "sconce/verify/verify.h"

namespace sconce::verify::internal {

// Interprets the calls up to `last_call` on both devices, since state may go wrong before an answer
// does. It holds the reference's intermediate results for one call at a time.
absl::StatusOr<std::optional<Divergence>> find_divergence(const Case& recorded, size_t last_call,
                                                          Device reference, Device device,
                                                          const Options& options);

}  // namespace sconce::verify::internal

#endif  // SCONCE_VERIFY_DIVERGENCE_H_
