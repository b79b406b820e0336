#include "sconce/runtime/load/deadline.h"

#include "sconce/devices/status.h"

namespace sconce::internal {

Deadline::Deadline(const LoadOptions& options)
    : options_(&options), can_pass_(options.timeout || options.should_stop) {
  if (options.timeout) start_ = std::chrono::steady_clock::now();
}

absl::Status Deadline::check() const {
  if (options_->should_stop && options_->should_stop())
    return absl::CancelledError("it was cancelled");
  if (!options_->timeout || std::chrono::steady_clock::now() - start_ <= *options_->timeout)
    return absl::OkStatus();
  return make_error(absl::StatusCode::kDeadlineExceeded,
                    {"it passed its deadline of ", options_->timeout->count(),
                     " seconds. Raise the timeout (--timeout)"});
}

}  // namespace sconce::internal
